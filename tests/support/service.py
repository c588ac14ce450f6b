"""The service on a real port and database, with tests playing the workers."""

import contextlib
from functools import partial

import httpx

from flopfleet.client import Client
from flopfleet.protocol import Enrolment, Report
from flopfleet.settings import Settings
from flopfleet_cli.server import fresh_sqlite_broker, listen, serving
from flopfleet_kernels.sets import find_kernel_set
from tests.support import fixtures

LADDER = [kernel.name for kernel in find_kernel_set("gemm-ladder").kernels]


class Service:
    def __init__(self, server, stack):
        self.server = server
        self.url = server.url
        self.admin = stack.enter_context(Client(server.url, server.admin_token))
        self.worker = stack.enter_context(Client(server.url, server.worker_token))
        headers = {"Authorization": f"Bearer {server.admin_token}"}
        self.http = stack.enter_context(httpx.Client(base_url=server.url, headers=headers))

    def enrol(self, *fingerprints, **labels):
        for fingerprint in fingerprints:
            self.worker.enrol(Enrolment(fingerprint=fingerprint, labels=labels))

    def post_job(self, **fields):
        return self.http.post("/api/v1/jobs", json={"kernel_set": "gemm"} | fields)

    def submit(self, **fields):
        response = self.post_job(**fields)
        assert response.status_code == 201, response.text
        return self.admin.job(response.json()["id"])

    def carry_out(self, run, fingerprint, figure_of=lambda trial: {}, **figure):
        claim = self.worker.claim(run.id, fingerprint.uuid)
        results = {
            position: fixtures.result(fingerprint, trial=trial, **figure | figure_of(trial))
            for position, trial in claim.trials.items()
        }
        report = Report(lease=claim.lease, results=results, ending="finished")
        return self.worker.report(run.id, report).state

    def measure(self, fingerprint, job=None, **figure):
        fields = {"kernel": "cublaslt", "mode": "burst", "target": fingerprint.uuid} | (job or {})
        submitted = self.submit(**fields)
        self.carry_out(submitted.runs[0], fingerprint, **figure)
        return submitted.id

    def climb(self, fingerprint, job=None, unsupported=()):
        """Runs the ladder. Its nth kernel has n times 6% efficiency, at n times 10 MHz less."""

        def figure_of(trial):
            if trial.kernel in unsupported:
                return {"status": "unsupported", "value": None}
            step = LADDER.index(trial.kernel) + 1
            return {"efficiency": 0.06 * step, "clock_mhz": 1800 - 10 * step}

        fields = {"kernel_set": "gemm-ladder", "kernel": []} | (job or {})
        return self.measure(fingerprint, fields, figure_of=figure_of)

    def verify(self, fingerprint, job=None, **outcomes):
        fields = {"kernel_set": "gemm-verify", "kernel": []} | (job or {})
        return self.measure(fingerprint, fields, figure_of=partial(fixtures.checked, **outcomes))


@contextlib.contextmanager
def running_service(data_dir, database_url=None, broker_url=None, lease_s=30, port=0):
    settings = Settings(
        data_dir=data_dir,
        database_url=database_url,
        lease_s=lease_s,
        admin_token=None,
        worker_token=None,
    )
    broker_url = broker_url or fresh_sqlite_broker(data_dir, [])
    with (
        serving(settings, broker_url, listen("127.0.0.1", port)) as server,
        contextlib.ExitStack() as stack,
    ):
        yield Service(server, stack)
