"""Storing and finding results."""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Row, insert
from sqlmodel import Session, col, func, select

from flopfleet.conformance import Tally, tally_kernels
from flopfleet.errors import NotFoundError
from flopfleet.pools import Pool, middle
from flopfleet.queries import ResultFilter
from flopfleet.results import Result, StoredResult
from flopfleet.vocabulary import Grouping, Status
from flopfleet_api.store import samples
from flopfleet_api.store.database import insert_new
from flopfleet_api.store.devices import load_fingerprints, save_fingerprint
from flopfleet_api.store.filters import conditions
from flopfleet_api.store.latest import note_latest, pool_members
from flopfleet_api.store.tables import LatestRow, ResultRow, RunRow, SamplesRow

_COLUMNS = ResultRow.model_fields.keys() & Result.model_fields.keys()
_NOT_DETAILS = _COLUMNS | {"fingerprint", "samples", "cohort"}


def add_results(session: Session, run: RunRow, results: Mapping[int, Result]) -> None:
    """A position that is stored already keeps its first result."""
    fingerprints = {result.fingerprint for result in results.values()}
    ids = {fingerprint: save_fingerprint(session, fingerprint) for fingerprint in fingerprints}
    shared = {
        "job_id": run.job_id,
        "run_id": run.id,
        "device_uuid": run.device_uuid,
        "stored_at": time.time(),
    }
    rows = {
        position: shared
        | result.model_dump(mode="json", include={*_COLUMNS, "cohort"})
        | {
            "position": position,
            "fingerprint_id": ids[result.fingerprint],
            "details": result.model_dump(mode="json", exclude=_NOT_DETAILS, exclude_none=True),
        }
        for position, result in sorted(results.items())
    }
    statement = insert_new(session, ResultRow).returning(col(ResultRow.id), col(ResultRow.position))
    added = sorted(session.connection().execute(statement, list(rows.values())))
    note_latest(session, ((results[at], rows[at] | {"id": result_id}) for result_id, at in added))
    packed = [
        {"result_id": result_id, "packed": samples.pack(taken)}
        for result_id, position in added
        if (taken := results[position].samples)
    ]
    if packed:
        session.connection().execute(insert(SamplesRow), packed)


def stored_positions(session: Session, run_id: str) -> set[int]:
    return set(session.exec(select(ResultRow.position).where(ResultRow.run_id == run_id)))


def count_statuses(session: Session, where: ColumnElement[bool]) -> dict[str, dict[Status, int]]:
    """By run."""
    group = (col(ResultRow.run_id), col(ResultRow.status))
    counts: dict[str, dict[Status, int]] = {}
    for run_id, status, count in session.exec(
        select(*group, func.count()).where(where).group_by(*group)
    ):
        counts.setdefault(run_id, {})[Status(status)] = count
    return counts


def tally_job(session: Session, job_id: str) -> dict[str, Tally]:
    """By kernel, in the order in which they ran."""
    group = (col(ResultRow.kernel), col(ResultRow.status))
    query = select(*group, func.count(), func.sum(ResultRow.value)).filter_by(job_id=job_id)
    rows = session.exec(query.group_by(*group).order_by(func.min(ResultRow.position)))
    return tally_kernels(
        (kernel, Status(word), count, total) for kernel, word, count, total in rows
    )


def _load(session: Session, query: Any) -> list[StoredResult]:
    # Plain rows: building an ORM object for each would take most of the time.
    rows: Sequence[Row[Any]] = session.connection().execute(query).all()
    fingerprints = load_fingerprints(session, (row.fingerprint_id for row in rows))
    return [
        StoredResult(
            **row.details,
            **row._asdict(),
            job=row.job_id,
            run=row.run_id,
            fingerprint=fingerprints[row.fingerprint_id],
        )
        for row in rows
    ]


def get_result(session: Session, result_id: int) -> StoredResult:
    found = _load(session, select(ResultRow).where(ResultRow.id == result_id))
    if not found:
        raise NotFoundError(f"There is no result {result_id}.")
    row = session.get(SamplesRow, result_id)
    return found[0].model_copy(update={"samples": samples.unpack(row.packed) if row else ()})


def find_results(
    session: Session, wanted: ResultFilter, after: int | None, limit: int
) -> list[StoredResult]:
    query = select(ResultRow).where(*conditions(session, wanted))
    key, newest = col(ResultRow.id), wanted.order == "newest"
    if after is not None:
        query = query.where(key < after if newest else key > after)
    return _load(session, query.order_by(key.desc() if newest else key).limit(limit))


def latest_results(session: Session, where: Iterable[ColumnElement[bool]]) -> list[StoredResult]:
    ids = select(LatestRow.result_id).where(*where)
    return _load(session, select(ResultRow).where(col(ResultRow.id).in_(ids)))


def latest_pools(
    session: Session, where: Collection[ColumnElement[bool]], grouping: Grouping
) -> list[Pool]:
    """Only each pool's median is read whole."""
    pools = {middle(members)[1]: members for members in pool_members(session, where, grouping)}
    query = select(ResultRow).where(col(ResultRow.id).in_(pools)).order_by(col(ResultRow.id))
    return [Pool(median, pools[median.id]) for median in _load(session, query)]
