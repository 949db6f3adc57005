"""Erases uploaded transcripts whose import was never launched."""

import asyncio
from datetime import timedelta

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_commands.imports import UPLOADED, discard_uploads

KEEP = timedelta(days=1)
_CHECK_SECONDS = 3600


async def discard_abandoned_uploads(log: Log) -> None:
    chunks = f"{subjects.under(subjects.BLOBS, subjects.runs('*', UPLOADED))}.>"
    while True:
        for pattern in subjects.in_all_projects([chunks]):
            await _discard_old(log, pattern)
        await asyncio.sleep(_CHECK_SECONDS)


async def _discard_old(log: Log, pattern: str) -> None:
    blobs, after = log.blobs.stream, 0
    while (uploaded_at := await blobs.oldest(pattern, after)) and now() - uploaded_at > KEEP:
        if (chunk := await blobs.next(pattern, after)) is None:
            return
        after, project_log = chunk.sequence, log.of(subjects.project_of(chunk.subject))
        execution = subjects.execution_in(chunk.subject)
        if execution and not await project_log.was_launched(execution):
            await discard_uploads(project_log, execution)
