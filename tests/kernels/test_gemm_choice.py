"""How our GEMMs' settings are chosen, with no GPU at hand."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flopfleet.roofline import GEMM_FORMATS
from flopfleet.shapes import MAX_DIMENSION, Shape, parse_shape
from flopfleet.vocabulary import DType, Layout
from flopfleet_kernels.gemms import hopper
from flopfleet_kernels.gemms.choice import describe, objection, shortlist
from flopfleet_kernels.gemms.coverage import variants
from flopfleet_kernels.gemms.hopper import HopperGemm
from flopfleet_kernels.gemms.ladder import STEPS
from flopfleet_kernels.gemms.portable import TILES, PortableGemm
from flopfleet_kernels.gemms.product import TENSOR_DTYPES, Chip, Product
from flopfleet_kernels.gemms.schedule import Schedule
from flopfleet_kernels.gpu.arguments import divisor


def chip(sm_count=132, capability=90):
    clusters = {1: sm_count, 2: sm_count // 2, 4: sm_count // 9 * 2, 8: sm_count // 9}
    return Chip(capability, sm_count, 50 * 2**20, 3.35e12, clusters)


def product(size, dtype="bf16", layout="nt"):
    shape = size if isinstance(size, Shape) else parse_shape(size)
    return Product(DType(dtype), shape, Layout(layout), GEMM_FORMATS[DType(dtype)].output)


sides = st.one_of(st.integers(1, 300), st.integers(1, 20000), st.just(MAX_DIMENSION))
kinds = st.sampled_from(
    [*(("bf16", layout) for layout in Layout), ("fp8", "nt"), ("int8", "nt")],
)


@settings(max_examples=60)
@given(sides, sides, sides, kinds, st.sampled_from([8, 16, 112, 114, 132]))
def test_every_candidate_fits_the_sms_and_gives_each_block_work(m, n, k, kind, sm_count):
    case, card = product(Shape(m, n, k), *kind), chip(sm_count)
    candidates = shortlist(case, card)
    assert 1 <= len(set(candidates)) == len(candidates) <= 16
    for gemm in candidates:
        assert gemm.fits(case)
        assert gemm.shared_bytes(case) <= hopper.SHARED_BYTES
        plan = Schedule.of(gemm, case, card)
        assert 0 < plan.clusters <= card.clusters[gemm.cluster]
        assert plan.rows * gemm.cluster_m * gemm.tile_m >= m
        assert plan.columns * gemm.cluster_n * gemm.tile_n >= n
        assert plan.splits <= plan.steps
        assert plan.split_tiles * plan.splits <= plan.clusters
        assert max(plan.whole_tiles, plan.split_tiles * plan.splits) >= plan.clusters


def first(size, sm_count=132):
    gemm = shortlist(product(size), chip(sm_count))[0]
    return gemm, Schedule.of(gemm, product(size), chip(sm_count))


def test_the_choice_follows_the_work():
    large, _ = first("9216x7680x6144")
    assert large.tile_m * large.tile_n >= 128 * 224
    skinny, _ = first("24x9000x6000")
    assert skinny.tile_m == 64
    _, deep = first("128x192x50000")
    assert deep.splits >= 8
    assert first("5001")[0].tma_loads
    # Repacking B would read and write it once more, which is all the work there is.
    assert not first("8x9001x6001")[0].tma_loads


@pytest.mark.parametrize("sm_count", [56, 112, 114, 132])
def test_a_large_product_fills_whatever_sms_there_are(sm_count):
    gemm, plan = first("6144", sm_count)
    assert plan.clusters * gemm.cluster == sm_count


def test_a_config_says_what_runs():
    gemm = HopperGemm(256, 200, 2, most_splits=64)
    config = describe(gemm, product("512x4095x4095"), chip())
    expected = {"stages": 3, "splits": 3, "tma_stores": 0, "held_chunks": 0, "repacked": 1}
    assert config.items() >= expected.items()


def test_a_long_launch_is_not_raced():
    assert len(shortlist(product("65536"), chip())) == 1


@pytest.mark.parametrize(
    ("capability", "dtype", "layout"),
    [
        (75, "fp16", "nt"),
        (80, "bf16", "tn"),
        (89, "fp8", "nt"),
        (120, "int8", "nn"),
        (90, "int8", "nn"),
    ],
)
def test_the_portable_gemm_takes_what_wgmma_cannot(capability, dtype, layout):
    case, card = product("4096", dtype, layout), chip(capability=capability)
    for gemm in shortlist(case, card):
        assert isinstance(gemm, PortableGemm)
        assert objection(gemm, case, card) is None


@pytest.mark.parametrize(("capability", "kib"), [(75, 64), (86, 99), (120, 99)])
def test_every_portable_tile_fits_the_smallest_shared_memories(capability, kib):
    assert max(tile.shared_bytes(capability) for tile in TILES) <= kib * 1024


@pytest.mark.parametrize(
    ("step", "case", "card", "reason"),
    [
        ("naive", product(64, "fp64"), chip(), "use cublaslt for fp64"),
        ("mma-sync", product(64, "fp16"), chip(capability=70), "compute capability 7.5"),
        ("wgmma-tma", product(64), chip(capability=80), "needs a Hopper GPU"),
        ("clusters", product(64, "int8", "nn"), chip(), "only in layout nt"),
    ],
)
def test_a_refusal_says_why(step, case, card, reason):
    assert reason in objection(STEPS[step].gemm, case, card)


def test_the_ladder_s_hopper_steps_each_differ_from_the_last():
    steps = [step.gemm for step in STEPS.values() if isinstance(step.gemm, HopperGemm)]
    assert len(set(steps)) == len(steps) == 8
    assert all(gemm.fits(product(64)) for gemm in steps)


@pytest.mark.parametrize("dtype", TENSOR_DTYPES)
def test_gemm_verify_covers_every_tile_loader_and_output(dtype):
    case = product(64, dtype)
    portable = variants("check-mma-sync", case, chip())
    outputs = {case.output, "fp32"} if case.input_bytes == 2 else {case.output}
    assert {(gemm, each.output) for gemm, each in portable if not gemm.fp16_sums} == {
        (tile, output) for tile in TILES for output in outputs
    }
    assert sum(gemm.fp16_sums for gemm, _ in portable) == (12 if dtype == "fp16" else 0)
    wgmma = variants("check-wgmma", case, chip())
    assert {each.output for _, each in wgmma} == outputs
    assert {gemm.tile_m for gemm, _ in wgmma} == {64, 128, 192, 256}
    assert {gemm.cluster for gemm, _ in wgmma} == {1, 2, 4, 8}
    assert {gemm.tma_loads for gemm, _ in wgmma} == {True, False}


@given(st.integers(0, 2**31 - 1), st.integers(1, 2**31 - 1))
def test_a_divisor_divides_exactly(dividend, value):
    inverse, _ = divisor(value)
    for near in (dividend, dividend // value * value, max(dividend // value * value - 1, 0)):
        assert 2 * near * inverse >> 64 == near // value
