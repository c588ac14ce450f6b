"""`gemm-verify` in the terminal, with a made-up GPU."""

import json

import pytest
import typer

from flopfleet.explaining.contracts import ExplanationRequest
from flopfleet.explaining.explainer import explain
from flopfleet.jobs import Benchmark
from flopfleet.results import ResultFile
from flopfleet_cli import local
from flopfleet_cli.run import run
from flopfleet_kernels.sets import find_kernel_set
from tests.support.fixtures import card, checked, result
from tests.support.processes import FLOPFLEET, Process, environment, eventually, flopfleet

SXM = card("sxm")
VERIFY = find_kernel_set("gemm-verify")
TRIALS = VERIFY.plan(Benchmark(kernel_set=VERIFY.name), SXM.kind)
WRONG = "check-wgmma fp8 480x280x223 tn"


@pytest.fixture
def verify(monkeypatch, capsys):
    def run_here(json=False, **outcomes):
        made = (result(SXM, trial=trial, **checked(trial, **outcomes)) for trial in TRIALS)
        monkeypatch.setattr(local, "choose_device", lambda _: SXM)
        monkeypatch.setattr(local, "measure", lambda *_: made)
        try:
            run(kernel_set=VERIFY.name, json=json)
        except typer.Exit as ended:
            return ended.exit_code, capsys.readouterr().out
        return 0, capsys.readouterr().out

    return run_here


def test_a_run_ends_with_a_few_lines(verify):
    code, printed = verify()
    lines = printed.splitlines()
    assert (code, lines[-1].startswith("PASSED"), len(lines) < 12) == (0, True, True)
    cases = sum(trial.kernel == "check-tuned" for trial in TRIALS)
    assert f"check-tuned {cases} {3 * cases} 0 0" in [" ".join(line.split()) for line in lines]
    assert len(json.loads(verify(json=True)[1])["results"]) == len(TRIALS)


def test_a_failure_is_given_in_full(verify):
    code, printed = verify(wrong=[WRONG])
    assert f"wrong: {WRONG} on H100 SXM\n  128x64 <b>tile</b>: 3 stray writes" in printed
    assert (code, "FAILED. 1 wrong" in printed) == (1, True)


def test_nothing_supported_is_no_pass(verify):
    code, printed = verify(unsupported=[kernel.name for kernel in VERIFY.kernels])
    assert (code, "NOT VERIFIED" in printed, "PASSED" in printed) == (1, True, False)


def test_the_explainer_finds_no_speed_in_it(verify):
    _, printed = verify(wrong=[WRONG])
    for text in (printed, verify(json=True)[1]):
        answer = explain(ExplanationRequest(text=text))
        assert (answer.verdict, answer.causes, answer.setting) == ("out_of_scope", [], None)
        assert "no speed" in answer.markdown
    beside = explain(ExplanationRequest(text=f"My H100 PCIe gives 490 TFLOPS.\n{printed}"))
    assert beside.observed == 490
    assert "shape_alignment" not in {cause.id for cause in beside.causes}


def test_a_job_does_not_pass_while_one_device_checked_nothing(sqlite_service, tmp_path):
    service, pcie = sqlite_service, card("pcie")
    service.enrol(SXM, pcie)
    command = [*FLOPFLEET, "submit", "--set", VERIFY.name, "--kernel", "check-ladder", "--wait"]
    with Process(command, env=environment(data_dir=tmp_path)) as waiting:
        (job,) = eventually(lambda: list(service.admin.jobs()))
        runs = {each.device: each for each in service.admin.job(job.id).runs}
        service.carry_out(runs[SXM.uuid], SXM, checked)
        service.carry_out(runs[pcie.uuid], pcie, lambda trial: checked(trial, (), [trial.kernel]))
        assert waiting.popen.wait(30) == 1
        assert "NOT VERIFIED. Every case is unsupported on 1 of 2 devices." in waiting.output
        assert len(waiting.output.splitlines()) < 15


def test_checks_can_be_neither_compared_nor_claimed(tmp_path):
    made = [result(SXM, trial=trial, **checked(trial)) for trial in TRIALS[:2]]
    (file := tmp_path / "checks.json").write_text(ResultFile(results=made).model_dump_json())
    claim = json.loads(file.read_text()) | {"flopfleet_claim": 1, "fingerprint": SXM.facts()}
    disguised = [each | {"operation": "gemm", "unit": "TFLOPS"} for each in claim["results"]]
    for arguments, document in [
        (("compare", file, file), ""),
        (("compare", "h100-sxm", "h200-sxm", "--kernel", "check-tuned"), ""),
        (("claim", "--set", VERIFY.name, "--out", tmp_path / "claim.json"), ""),
        (("check", "-"), claim),
        (("check", "-"), claim | {"results": disguised}),
    ]:
        outcome = flopfleet(*arguments, stdin=json.dumps(document))
        assert (outcome.returncode, "no speed" in outcome.stderr) == (2, True), outcome.stderr
