"""Finds out whether the log has lost events."""

from collections.abc import Iterable
from typing import Protocol
from uuid import uuid4

from nats.js.api import StreamInfo

from jurat_bus.erasing import count_all_gaps, has_old_deletions, uncounted_gaps
from jurat_bus.log import UNREADABLE_ID, Log
from jurat_domain.refusals import Damaged

RECOVERY = "jurat_recovery"
"""The stream metadata key that gets a new value with each restore and each accepted loss."""


class Checkpoint(Protocol):
    """The last event that some read models have seen."""

    @property
    def sequence(self) -> int: ...
    @property
    def event_id(self) -> str: ...
    @property
    def recovery(self) -> str: ...


async def recovery_of(log: Log) -> str:
    return _recovery(await log.stream.info())


def _recovery(info: StreamInfo | None) -> str:
    return (info.config.metadata or {}).get(RECOVERY, "") if info else ""


async def require_whole(log: Log, checkpoints: Iterable[Checkpoint] = ()) -> None:
    """Raise Damaged if the log has gaps, or lacks what read models saw in it since its last recovery."""
    info = await log.stream.info()
    end = info.state.last_seq if info else 0
    for seen in checkpoints:
        if not seen.sequence or seen.recovery != _recovery(info):
            continue
        if seen.sequence > end:
            end = await log.stream.confirmed_end()
        if seen.sequence > end:
            raise Damaged.because(
                f"it lacks the events {end + 1:,} to {seen.sequence:,}, which the read models have seen"
            )
        ids = {await log.id_at(seen.sequence), seen.event_id}
        if len(ids - {None, UNREADABLE_ID}) > 1:  # The event may be erased, or of a later release.
            raise Damaged.because(f"its event {seen.sequence:,} is not the one that the read models have seen")
    if info and not await has_old_deletions(log) and (gaps := await uncounted_gaps(log)):
        raise Damaged.because(f"{gaps:,} of its {end:,} events are missing, and Jurat did not erase them")


async def accept_loss(log: Log) -> None:
    """Declare the log whole as it is. The projector then builds the read models again from what is left."""
    await count_all_gaps(log)
    info = await log.stream.api(f"STREAM.INFO.{log.stream.name}", {})
    assert info
    metadata = info["config"].get("metadata", {}) | {RECOVERY: uuid4().hex}
    await log.stream.api(f"STREAM.UPDATE.{log.stream.name}", info["config"] | {"metadata": metadata})
