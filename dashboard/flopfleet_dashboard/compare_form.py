"""The form above every comparison: what it has chosen, and what it offers."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from fastapi import Request
from sqlmodel import Session

from flopfleet.catalogue import all_skus
from flopfleet.comparison import kernel_on
from flopfleet.fleet import KernelInfo
from flopfleet.jobs import JobRequest, kind_of_cohort
from flopfleet.queries import CASE_WORDS, ComparisonQuery
from flopfleet.reference import recorded_results
from flopfleet.vocabulary import DeviceKind, Mode
from flopfleet_api.kernel_sets import describe_kernel_set, has_fixed_case, settle, timed_kernel_sets
from flopfleet_api.store import devices, latest
from flopfleet_api.store.filters import find_cohort
from flopfleet_dashboard.job_form import job_fields
from flopfleet_dashboard.ladders import LADDER_SET, TOP_STEP
from flopfleet_dashboard.links import link
from flopfleet_dashboard.routing import REFUSALS


def _kernel(name: str) -> KernelInfo:
    return next(k for each in timed_kernel_sets() for k in each.kernels if k.name == name)


def choose(session: Session, typed: ComparisonQuery) -> ComparisonQuery:
    """With a baseline that the kernel runs on, and the vendor kernel under that one's name."""
    query, baseline = settle(typed), typed.baseline
    is_for_cpus = _kernel(query.kernel).device_kind is DeviceKind.CPU
    if is_for_cpus and "baseline" not in typed.model_fields_set:
        baseline = min(devices.cohorts(session, DeviceKind.CPU), default=baseline)
    query.baseline = find_cohort(session, "baseline", baseline)
    query.kernel = kernel_on(kind_of_cohort(query.baseline), query.kernel)
    if _kernel(query.kernel) not in describe_kernel_set(str(query.kernel_set)).kernels:
        # A set with no CPU kernel gives way to one that has it.
        query.kernel_set = None
    return settle(query)


def choose_what_is_valid(
    session: Session, request: Request, fixed: Mapping[str, str]
) -> ComparisonQuery:
    """So that one mistake does not undo the other choices."""
    kept = dict(fixed)
    for name in (name for name in ComparisonQuery.model_fields if name in request.query_params):
        with suppress(*REFUSALS):
            more = {name: request.query_params[name]} | kept
            choose(session, ComparisonQuery.model_validate(more))
            kept = more
    return choose(session, ComparisonQuery.model_validate(kept))


def _kernel_link(query: ComparisonQuery, path: str, kernel_set: str, kernel: str) -> str:
    """Keeps the choices that mean the same for the new kernel, which brings its own defaults."""
    old, new = _kernel(query.kernel), _kernel(kernel)
    defaults = settle(ComparisonQuery(kernel_set=query.kernel_set, kernel=query.kernel))
    kept = {name for name, value in query if value != getattr(defaults, name)}
    if old.device_kind is not new.device_kind:
        kept = set()
    elif old.operation != new.operation:
        kept &= {"baseline", "group_by"}
    fields = query.model_dump(mode="json", include=kept)
    return link(path, {"kernel_set": kernel_set, "kernel": kernel} | fields)


def _job(query: ComparisonQuery, fleet: list[str]) -> dict[str, object]:
    """The job form's fields that would measure this case."""
    case = query.model_dump(include={"kernel_set", "size", "sm_count", *CASE_WORDS})
    kinds = {kind_of_cohort(name) for name in fleet}
    kind = DeviceKind.CPU if kinds == {DeviceKind.CPU} else kind_of_cohort(query.baseline)
    target = {"kind": kind} if kind is DeviceKind.CPU else None
    return job_fields(JobRequest(**case, kernel=kernel_on(kind, query.kernel), target=target))


def form_context(request: Request, session: Session, query: ComparisonQuery) -> dict[str, object]:
    fleet = devices.cohorts(session, *DeviceKind)
    job = _job(query, fleet)
    return {
        "query": query,
        "chosen": query.model_dump(mode="json"),
        "has_fixed_case": has_fixed_case(query),
        "fleet_skus": sorted(fleet),
        "other_skus": [sku.name for sku in all_skus() if sku.name not in fleet],
        "partitions": sorted({*latest.partitions(session), *filter(None, [query.sm_count])}),
        "kernel_sets": timed_kernel_sets(),
        "device_kinds": {DeviceKind.GPU, *map(kind_of_cohort, fleet)},
        "kernel_link": partial(_kernel_link, query, request.url.path),
        "ladder_link": _kernel_link(query, "/compare/ladder", LADDER_SET, TOP_STEP),
        "ladder_job_link": link("/jobs/new", job, kernel=None, kind=None),
        "measure_link": link("/jobs/new", job),
        "sustained_link": link("/jobs/new", job, mode=list(Mode)),
        "known_sizes": sorted({r.shape for r in recorded_results() if r.kernel == query.kernel}),
    }
