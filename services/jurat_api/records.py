"""The record of a run. A long one is read page by page, so the last few stay decoded."""

from functools import cache

from pydantic_core import to_json

from jurat_api.backend import log_timeout
from jurat_bus import subjects
from jurat_bus.log import Log
from jurat_commands.deletions import require_kept
from jurat_commands.single_flight import SingleFlight
from jurat_domain.events import RunEnded
from jurat_domain.plan import split_run_id
from jurat_domain.record import Record

_KEPT_BYTES = 100_000_000
_BYTES_A_STEP = 600


def _weight(record: Record) -> int:
    return min(_KEPT_BYTES, len(to_json(record)) + _BYTES_A_STEP * (1 + len(record)))


@cache
def _records(_log: Log) -> SingleFlight[Record]:
    return SingleFlight(_KEPT_BYTES, _weight)


async def record_of(log: Log, run: str) -> Record:
    """Empty until the run has ended. Callers share it, and must not change it."""
    async with log_timeout():
        await require_kept(log, split_run_id(run)[0])
        if (message := await log.stream.last(subjects.run(run, "ended"))) is None:
            return []

        async def decode() -> Record:
            ending = (await log.decode(message, records=True)).event
            return ending.record if isinstance(ending, RunEnded) else []

        return await _records(log).get((run, message.sequence), decode)
