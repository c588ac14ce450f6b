"""Hundreds of exact checks as a few lines."""

from collections.abc import Sequence

from flopfleet.conformance import Verdict, tally_kernels
from flopfleet.queries import describe_case
from flopfleet.results import Result, StoredResult
from flopfleet.vocabulary import Status
from flopfleet_cli.terminal import print_table


def print_checks(results: Sequence[Result]) -> None:
    """Each kernel's counts, then every failure in full."""
    tallies = tally_kernels((each.kernel, each.status, 1, each.value) for each in results)
    rows = [
        {
            "kernel": kernel,
            "cases passed": tally.cases[Status.OK],
            "checks passed": tally.checks_passed,
            "unsupported": tally.cases[Status.UNSUPPORTED],
            "wrong": tally.cases[Status.WRONG],
            # These two show only if there is one.
            "error": tally.cases[Status.ERROR] or None,
            "contended": tally.cases[Status.CONTENDED] or None,
        }
        for kernel, tally in tallies.items()
    ]
    print_table(rows, numbers=("cases passed", "checks passed", *Status))
    for result in (result for result in results if result.status.is_failure):
        place = f" on {result.cohort}"
        if isinstance(result, StoredResult):
            place += f", {result.fingerprint.host} (result {result.id})"
        print(f"\n{result.status}: {describe_case(result)}{place}\n  {result.detail or ''}")


def print_verdict(verdict: Verdict) -> None:
    print(f"\n{verdict.word.upper()}. {verdict.reason}")
