"""Our own GEMMs, and gemm-verify, on a real GPU."""

import random
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from flopfleet.jobs import Benchmark
from flopfleet.shapes import Shape
from flopfleet.vocabulary import Cache, DeviceKind, Status
from flopfleet_kernels import compiler
from flopfleet_kernels.gemms import portable
from flopfleet_kernels.gemms.choice import shortlist
from flopfleet_kernels.harness import prepare, run_trial
from flopfleet_kernels.sets import find_kernel_set

pytestmark = pytest.mark.gpu


def plan(kernel_set, **fields):
    request = Benchmark(kernel_set=kernel_set, **fields)
    return find_kernel_set(kernel_set).plan(request, DeviceKind.GPU)


def failures(results):
    return [f"{r.title} {r.layout}: {r.detail}" for r in results if r.status.is_failure]


@pytest.fixture
def plant(hopper, tmp_path, monkeypatch):
    """Changes a copy of the sources, and gives a GPU that has loaded none of the old ones."""

    def change(file, right, wrong):
        sources = Path(shutil.copytree(compiler.SOURCES, tmp_path / "cuda"))
        text = (sources / file).read_text()
        assert text.count(right) == 1
        (sources / file).write_text(text.replace(right, wrong))
        monkeypatch.setattr(compiler, "SOURCES", sources)
        return type(hopper)()

    return change


@pytest.mark.timeout(900)
@pytest.mark.parametrize("sm_count", [None, 112])
def test_gemm_verify_passes(hopper, sm_count):
    results = [run_trial(trial, hopper) for trial in plan("gemm-verify", sm_count=sm_count)]
    assert failures(results) == []
    refused = {(r.kernel, r.dtype) for r in results if r.status is Status.UNSUPPORTED}
    assert refused == {
        (kernel, dtype) for kernel in ("check-wgmma", "check-cublaslt") for dtype in ("fp8", "int8")
    }


@pytest.mark.parametrize(
    ("kernel", "file", "right", "wrong", "finding"),
    [
        # Rows past M are stored. Every element of C is still right.
        (
            "check-tuned", "sm90_storing.cuh",
            "min(STRIP_ROWS, product.m - first_row)", "STRIP_ROWS",
            ": [0-9,]+ bytes written outside",
        ),
        # The last, partial step of K is dropped.
        (
            "check-mma-sync", "gemm_mma.cu",
            "step * DEPTH < product.k", "(step + 1) * DEPTH <= product.k",
            "wrong elements",
        ),
        # Only a product with a beta shows this one.
        (
            "check-tuned", "product.cuh",
            "+ Sum(product.beta) *", "- Sum(product.beta) *",
            "^1 of 2 checks failed.*beta -3",
        ),
    ],
    ids=["stray write", "remainder", "beta"],
)  # fmt: skip
def test_gemm_verify_fails_a_planted_bug(hopper, plant, kernel, file, right, wrong, finding):
    (trial,) = plan("gemm-verify", kernel=kernel, dtype="bf16", layout="nt", size="257x515x129")
    assert run_trial(trial, hopper).status is Status.OK
    result = run_trial(trial, plant(file, right, wrong))
    assert (result.status, result.value) == (Status.WRONG, None)
    assert re.search(finding, result.detail), result.detail


def test_turing_s_instructions_give_the_same_answers(gpu, monkeypatch):
    monkeypatch.setattr(portable, "_FIRST_ASYNC_COPIES", 1000)
    cases = {"dtype": "fp16,int8", "layout": "nt,tn", "size": ["392x264x192", "480x280x223"]}
    results = [run_trial(t, gpu) for t in plan("gemm-verify", kernel="check-mma-sync", **cases)]
    assert [result.status for result in results] == [Status.OK] * 8, failures(results)


@pytest.mark.parametrize("seed", range(12))
def test_every_candidate_of_tuned_is_exact(gpu, seed):
    from flopfleet_kernels.gemms.choice import build_of
    from flopfleet_kernels.gpu import conformance
    from flopfleet_kernels.gpu.ours import launcher

    rng = random.Random(seed)
    multiple = rng.choice([1, 8, 64])
    shape = Shape(*(-(-round(2 ** rng.uniform(0, 12)) // multiple) * multiple for _ in range(3)))
    kind = {"dtype": rng.choice(["fp16", "int8"]), "layout": rng.choice(["nt", "nt", "nn", "tn"])}
    (trial,) = plan("gemm-verify", kernel="check-tuned", size=str(shape), **kind)
    with gpu.reserve(None):
        operands = conformance.guarded_operands(trial, gpu)
        gemms = shortlist(operands.product, gpu.chip)
        gpu.load(build_of(gemm, operands.product, gpu.capability) for gemm in gemms)
        subjects = [
            conformance.Subject(
                str(gemm), operands, scaling, partial(launcher, gemm, operands, scaling)
            )
            for gemm in gemms
            for scaling in conformance.SCALINGS
        ]
        assert conformance.examine(subjects, "").failures == [], trial


@pytest.mark.parametrize(
    ("dtype", "size"),
    [
        ("bf16", "50000x50000x8"),
        ("bf16", "40001x60001x9"),
        ("bf16", "8x40000x60001"),
        ("fp16", "1x1x1048576"),
        ("fp16", "1048576x1x1"),
        ("fp8", "256x256x65536"),
    ],
)
def test_tuned_is_right_at_the_extremes(gpu, dtype, size):
    if gpu.capability < 89 or gpu.free_bytes() < 16 * 2**30:
        pytest.skip("needs fp8 and 16 GiB")
    (trial,) = plan("gemm", kernel="tuned", dtype=dtype, size=size, mode="burst")
    with gpu.reserve(None):
        assert prepare(trial, gpu).verify().wrong_elements == 0


@pytest.mark.parametrize("is_planted", [False, True], ids=["as it is", "without the wait"])
def test_overlapping_launches_wait_for_each_other(hopper, plant, is_planted):
    """Two products take turns through the same scratch, and one of them adds up in its C."""
    import cupy

    from flopfleet_kernels.gpu.arguments import Scaling
    from flopfleet_kernels.gpu.conformance import guarded_operands
    from flopfleet_kernels.gpu.ours import launcher

    gpu = plant("overlap.cuh", "griddepcontrol.wait;", "") if is_planted else hopper
    wrong = []
    for size in ("130x70x1001", "300x500x4001", "1024x1024x256"):
        (trial,) = plan("gemm-verify", kernel="check-tuned", dtype="int8", layout="nt", size=size)
        with gpu.reserve(None):
            operands = guarded_operands(trial.model_copy(update={"cache": Cache.COLD}), gpu)
            gemms = shortlist(operands.product, gpu.chip)
            gpu.load(gemm.build(operands.product) for gemm in gemms)
            for gemm in gemms:
                write, add = (launcher(gemm, operands, Scaling(1, beta)) for beta in (0, 1))
                turns = [(write, 0), *[(write, 1), (add, 0)] * 49]
                replay = gpu.record(lambda turns=turns: [step(index) for step, index in turns])
                replay()
                totals = cupy.zeros(3)
                operands.compare(totals, Scaling(50, 0), operands.c, exactly=True)
                wrong += [(size, gemm)] * bool(totals.get()[0])
    assert bool(wrong) == is_planted, wrong


def test_the_ladder_and_the_tiles_run(hopper):
    trials = plan("gemm-ladder", size=520) + plan("gemm-tiles", size=520, dtype="int8", layout="nn")
    results = [run_trial(trial, hopper) for trial in trials]
    assert [result.status for result in results] == [Status.OK] * 26, failures(results)
    assert results[-1].config["repacked"] == 1
    assert results[-1].config.items() >= {"tile_m": 256, "tile_n": 128, "warp_side": 64}.items()


@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="needs the CUDA toolkit")
@pytest.mark.timeout(900)
@pytest.mark.parametrize("tool", ["memcheck", "initcheck", "racecheck", "synccheck"])
def test_compute_sanitizer_finds_nothing(hopper, tool):
    script = Path(__file__).with_name("sanitized.py")
    command = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
    # The reference kernel is all shared memory, and would take racecheck minutes.
    command += ["--kernel-name", "regex=^gemm"] * (tool == "racecheck") + [sys.executable, script]
    cases = [
        *(("check-wgmma", *kind) for kind in (("bf16", "nt"), ("fp16", "tn"), ("int8", "nt"))),
        ("check-mma-sync", "int8", "tn"),
        ("check-ladder", "bf16", "nn"),
    ]
    runs = [
        subprocess.Popen(
            [*command, *case, "136x264x72", "65x83x223"], stdout=subprocess.PIPE, text=True
        )
        for case in cases
    ]
    for run in runs:
        printed, _ = run.communicate()
        assert (run.returncode, printed.count("status: ok")) == (0, 2), printed[:3000]
