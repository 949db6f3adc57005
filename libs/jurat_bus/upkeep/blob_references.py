"""Checks that every blob that an event refers to is stored whole."""

from collections import Counter, defaultdict
from contextlib import suppress
from typing import NamedTuple

from jurat_bus import file_store, page_store, subjects
from jurat_bus.blobs import CHUNK, blob_subject
from jurat_bus.envelope import Envelope, NewerEvent
from jurat_bus.log import Log
from jurat_bus.stream import Message
from jurat_bus.upkeep.archive import Kind
from jurat_domain.events import BundleStored
from jurat_domain.refusals import Damaged

_ACCEPTED_LOSS = "lost"
"""Takes the place of a chunk's number, so that the mark is backed up and erased with its blob."""


class _Referrer(NamedTuple):
    sequence: int
    subject: str


class BlobReferences:
    def __init__(self) -> None:
        self._needed_by: defaultdict[str, list[_Referrer]] = defaultdict(list)
        self._bundles: list[_Referrer] = []
        self._chunks: Counter[str] = Counter()
        self._whole: set[str] = set()
        self._accepted: set[str] = set()

    def note(self, kind: Kind, message: Message) -> None:
        if kind == Kind.BLOB:
            self._note_chunk(message)
        if kind == Kind.EVENT and subjects.split_project(message.subject)[1].startswith(subjects.bundle("")):
            self._bundles.append(_Referrer(message.sequence, message.subject))
        if kind == Kind.EVENT and (b'"dataref"' in message.body or b'"scenariopages"' in message.body):
            with suppress(NewerEvent, ValueError):
                self._note_event(message, Envelope(message.body))

    def _note_chunk(self, message: Message) -> None:
        blob, _, chunk = message.subject.rpartition(".")
        if chunk == _ACCEPTED_LOSS:
            self._accepted.add(blob)
            return
        self._chunks[blob] += 1
        if len(message.body) < CHUNK and self._chunks[blob] > int(chunk):
            self._whole.add(blob)

    def _note_event(self, message: Message, envelope: Envelope) -> None:
        referrer = _Referrer(message.sequence, message.subject)
        if envelope.dataref:
            self._needed_by[blob_subject(message.subject, envelope.dataref)].append(referrer)
        pages = subjects.in_project(subjects.project_of(message.subject), page_store.OWNER)
        for digest in envelope.page_digests:
            self._needed_by[blob_subject(pages, digest)].append(referrer)

    async def require_blobs(self, log: Log) -> None:
        """Raise Damaged if a blob is missing that is still needed, and whose loss was not accepted."""
        if lacking := set((await self._lost(log)).values()):
            count, first = len(lacking), min(lacking)
            raise Damaged.because(f"{count:,} events lack their records, scenarios or files, the first at {first:,}")

    async def accept_lost(self, log: Log) -> None:
        """Mark each blob that is lost now. Any other that goes missing later is still damage."""
        for blob in await self._lost(log):
            await log.blobs.stream.write(f"{blob}.{_ACCEPTED_LOSS}", b"", after=0)

    async def _lost(self, log: Log) -> dict[str, int]:
        """Map each missing blob to the sequence of the first event that still needs it."""
        await self._note_files(log)
        lost = {}
        for blob in self._needed_by.keys() - self._whole - self._accepted:
            for referrer in self._needed_by[blob]:
                if await _is_kept(log, referrer):
                    lost[blob] = referrer.sequence
                    break
        return lost

    async def _note_files(self, log: Log) -> None:
        """Read each bundle from the log, since a large one is itself in a blob."""
        while self._bundles:
            referrer = self._bundles.pop()
            if stored := await log.last(referrer.subject, BundleStored):
                for digest in stored.bundle.sizes:
                    owner = subjects.in_project(subjects.project_of(referrer.subject), file_store.owner_of(digest))
                    if (blob := blob_subject(owner, digest)) not in self._whole:
                        self._needed_by[blob].append(referrer)


async def _is_kept(log: Log, event: _Referrer) -> bool:
    """Whether an event is still in the log, and is not part of a deleted execution.

    Release 0.1.0 erased an execution's blobs before its events, so a crash could leave the events alone.
    """
    if execution := subjects.execution_in(event.subject):
        project = log.of(subjects.project_of(event.subject))
        if await project.has(subjects.execution(execution, "deleted")):
            return False
    return bool(await log.id_at(event.sequence))
