"""Exact checks, which are counted and never timed, and whether a set of them passed."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from flopfleet.formatting import counts, figure
from flopfleet.results import CHECK, Outcome
from flopfleet.vocabulary import Status


class _Work(Protocol):
    @property
    def operation(self) -> str: ...


def is_check(work: _Work) -> bool:
    """Of a kernel, a trial or a result."""
    return work.operation == CHECK


def only_checks(works: Iterable[_Work]) -> bool:
    return {work.operation for work in works} == {CHECK}


def no_speed(subject: str, verb: str) -> str:
    return f"{subject} only checks answers and times nothing, so there is no speed to {verb}"


def amount(result: Outcome) -> str:
    """Its value without the unit. A count has no decimals."""
    return f"{result.value or 0:.0f}" if is_check(result) else figure(result.value)


@dataclass
class Tally:
    cases: Counter[Status] = field(default_factory=Counter)
    checks_passed: int = 0


def tally_kernels(groups: Iterable[tuple[str, Status, int, float | None]]) -> dict[str, Tally]:
    """A group is a kernel, a status, how many cases have it, and the sum of their values."""
    tallies: dict[str, Tally] = {}
    for kernel, status, cases, value in groups:
        tally = tallies.setdefault(kernel, Tally())
        tally.cases[status] += cases
        tally.checks_passed += round(value or 0) if status is Status.OK else 0
    return tallies


class Progress(NamedTuple):
    """Of one device. Nothing is planned until a run has one."""

    cases: Mapping[Status, int]
    planned: int | None


class Verdict(NamedTuple):
    word: Literal["passed", "failed", "incomplete", "not verified"]
    reason: str


def judge(devices: Sequence[Progress]) -> Verdict:
    """It passes only if every device ran all its cases, passed some and failed none."""
    cases = sum((Counter(device.cases) for device in devices), Counter[Status]())
    total, planned = cases.total(), sum(device.planned or 0 for device in devices)
    if failures := {status: count for status, count in cases.items() if status.is_failure}:
        return Verdict("failed", f"{counts(failures)}, of {total:,} cases.")
    if total < planned or not all(device.planned for device in devices):
        return Verdict("incomplete", f"Not every case has run; none of {total:,} has failed.")
    if idle := sum(not device.cases.get(Status.OK) for device in devices):
        where = f" on {idle} of {len(devices)} devices" if devices[1:] else ""
        return Verdict("not verified", f"Every case is unsupported{where}.")
    return Verdict("passed", f"All {cases[Status.OK]:,} supported cases of {total:,} are exact.")
