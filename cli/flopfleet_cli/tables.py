"""Results and jobs as tables."""

from collections.abc import Sequence

from flopfleet.conformance import amount
from flopfleet.formatting import counts, share, whole
from flopfleet.jobs import Job
from flopfleet.queries import describe_method
from flopfleet.results import Result, StoredResult
from flopfleet.vocabulary import Status
from flopfleet_cli.terminal import print_table


def print_results(results: Sequence[Result]) -> None:
    several_cohorts = len({result.cohort for result in results}) > 1
    print_table(
        (
            {
                "id": result.id if isinstance(result, StoredResult) else None,
                "device": result.cohort
                if several_cohorts or result.sm_limit or isinstance(result, StoredResult)
                else None,
                "host": result.fingerprint.host if isinstance(result, StoredResult) else None,
                "kernel": result.kernel,
                "dtype": result.dtype,
                "size": result.shape,
                "method": describe_method(result),
                "measured": f"{amount(result)} {result.unit}"
                if result.status is Status.OK
                else result.status,
                "MHz": whole(result.clock_mhz),
                "efficiency": share(result.efficiency),
                "bound": result.bound,
                "W": whole(result.power_w),
                "throttled by": " ".join(result.throttle_reasons or ()),
                "detail": result.detail,
            }
            for result in results
        ),
        numbers=("id", "measured", "MHz", "efficiency", "W"),
    )


def print_job(job: Job) -> None:
    print(f"{job.id}: {job.state}")
    print_table(
        {
            "device": run.sku,
            "host": run.host,
            "uuid": run.device,
            "state": run.state,
            "results": counts(run.results),
            "detail": run.detail,
        }
        for run in job.runs
    )
