"""The comparison of SKUs, drawing on the fleet's own results."""

from collections.abc import Collection

from sqlmodel import Session

from flopfleet.comparison import Comparison, compare, survey
from flopfleet.queries import ComparisonQuery
from flopfleet.vocabulary import DeviceKind
from flopfleet_api.kernel_sets import settle
from flopfleet_api.store.devices import cohorts
from flopfleet_api.store.latest import of_cases
from flopfleet_api.store.results import latest_pools
from flopfleet_kernels.sets import find_kernel_set


def compare_fleet(session: Session, query: ComparisonQuery) -> Comparison:
    query = settle(query)
    pools = latest_pools(session, of_cases(query), query.group_by)
    return compare(query, pools, cohorts(session, *DeviceKind))


def survey_fleet(
    session: Session, query: ComparisonQuery, varied: Collection[str]
) -> list[Comparison]:
    query = settle(query)
    in_set = find_kernel_set(str(query.kernel_set)).kernels
    kernels = [kernel.name for kernel in in_set] if "kernel" in varied else [query.kernel]
    pools = latest_pools(session, of_cases(query, varied, kernels), query.group_by)
    return survey(query, varied, kernels, pools, cohorts(session, *DeviceKind))
