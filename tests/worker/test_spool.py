import pytest

from flopfleet.client import Client, RefusedError, UnreachableError
from flopfleet.protocol import Report
from flopfleet_worker.spool import Spool
from tests.support.fixtures import card, checked, result
from tests.support.processes import free_port

SXM = card("sxm")


def test_reports_wait_for_the_api_and_a_refused_one_blocks_no_other(sqlite_service, tmp_path):
    service, folder = sqlite_service, tmp_path / "spool"
    service.enrol(SXM)
    job = service.submit(kernel="tuned", mode="burst")
    run_id = job.runs[0].id
    claim = service.worker.claim(run_id, SXM.uuid)
    results = {0: result(SXM, trial=claim.trials[0])}
    Spool(folder).add(run_id, Report(lease="stale", results=results))
    (folder / "000000000002.json").write_text("{")
    Spool(folder).add(run_id, Report(lease=claim.lease, results=results))
    Spool(folder).add(run_id, Report(lease=claim.lease, ending="finished"))

    for url, error in (
        (f"http://127.0.0.1:{free_port()}", UnreachableError),
        (service.url, RefusedError),
    ):
        with Client(url, "mistyped") as client, pytest.raises(error):
            Spool(folder).send(client)
        assert sorted(int(path.stem) for path in folder.glob("*.json")) == [1, 3, 4]

    Spool(folder).send(service.worker)
    assert service.admin.job(job.id).state == "done"
    kept = sorted(str(path.relative_to(folder)) for path in folder.rglob("*.json"))
    assert kept == ["refused/000000000001.json", "refused/000000000002.json"]


def test_waiting_results_share_a_request_and_a_bad_one_costs_no_other(sqlite_service, tmp_path):
    service, spool, sizes = sqlite_service, Spool(tmp_path / "spool"), []
    service.enrol(SXM)

    class Counting(Client):
        def report(self, run_id, report):
            sizes.append(len(report.results))
            return super().report(run_id, report)

    def send(job, stranger_at=None):
        claim = service.worker.claim(job.runs[0].id, SXM.uuid)
        for at, trial in claim.trials.items():
            made = result(card("nvl") if at == stranger_at else SXM, trial=trial, **checked(trial))
            spool.add(job.runs[0].id, Report(lease=claim.lease, results={at: made}))
        spool.add(job.runs[0].id, Report(lease=claim.lease, ending="finished"))
        with Counting(service.url, service.server.worker_token) as client:
            spool.send(client)
        return service.admin.job(job.id).runs[0]

    whole = send(service.submit(kernel_set="gemm-verify"))
    assert (whole.state, sum(sizes)) == ("done", whole.planned)
    assert len(sizes) <= 3 < whole.planned / 100
    spoilt = send(service.submit(kernel="tuned", size=[1, 2, 3], mode="burst"), stranger_at=1)
    assert (spoilt.results, spoilt.detail) == ({"ok": 2}, "Of 3 results: 1 missing.")
