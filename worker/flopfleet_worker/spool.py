"""Reports on disk until the API has them."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from flopfleet.client import Client, RefusedError
from flopfleet.files import write_atomically
from flopfleet.protocol import Report

logger = logging.getLogger(__name__)

# A mended token or a quieter moment can turn these into a yes.
_WORTH_RETRYING = (401, 408, 429)
# Well below the limit on a request's body.
_BATCH_BYTES = 2**20


class _Entry(BaseModel):
    version: Literal[1] = 1
    run: str
    report: Report


class _Waiting(NamedTuple):
    path: Path
    entry: _Entry


def _goes_with(earlier: _Entry, later: _Entry) -> bool:
    is_same_attempt = (earlier.run, earlier.report.lease) == (later.run, later.report.lease)
    return is_same_attempt and not earlier.report.ending


class Spool:
    """One device's reports, a file each, sent in order."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._refused = folder / "refused"
        self._refused.mkdir(parents=True, exist_ok=True)
        # Numbered rather than timed, since a clock can step back.
        self._number = max((int(path.stem) for path in folder.rglob("[0-9]*.json")), default=0)

    def add(self, run_id: str, report: Report) -> None:
        self._number += 1
        entry = _Entry(run=run_id, report=report).model_dump_json()
        write_atomically(self._folder / f"{self._number:012}.json", entry.encode())

    def send(self, client: Client) -> None:
        """Raises if a report has to wait. One that is refused for good is set aside, not lost."""
        for batch in self._batches():
            self._post(client, batch)

    def _batches(self) -> Iterator[list[_Waiting]]:
        """Checks end milliseconds apart, sooner than a request for each would return."""
        batch: list[_Waiting] = []
        batch_bytes = 0
        for path in sorted(self._folder.glob("[0-9]*.json")):
            content = path.read_bytes()
            try:
                entry = _Entry.model_validate_json(content)
            except ValidationError as error:
                self._set_aside(path, error)
                continue
            batch_bytes += len(content)
            if batch and (batch_bytes > _BATCH_BYTES or not _goes_with(batch[-1].entry, entry)):
                yield batch
                batch, batch_bytes = [], len(content)
            batch.append(_Waiting(path, entry))
        if batch:
            yield batch

    def _post(self, client: Client, batch: Sequence[_Waiting]) -> None:
        last = batch[-1].entry
        results = {at: one for _, entry in batch for at, one in entry.report.results.items()}
        try:
            client.report(last.run, last.report.model_copy(update={"results": results}))
        except RefusedError as error:
            if error.status in _WORTH_RETRYING:
                raise
            if len(batch) == 1:
                self._set_aside(batch[0].path, error)
                return
            # One bad report must not take the others with it.
            for waiting in batch:
                self._post(client, [waiting])
        else:
            for path, _ in batch:
                path.unlink()

    def _set_aside(self, path: Path, error: Exception) -> None:
        kept = path.rename(self._refused / path.name)
        logger.warning("A report was not accepted, and is kept as %s: %s", kept, error)
