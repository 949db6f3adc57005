"""Checks that every blob that an event refers to is stored whole."""

from collections import Counter
from contextlib import suppress

from jurat_bus import page_store, subjects
from jurat_bus.blobs import CHUNK, blob_subject
from jurat_bus.envelope import Envelope, NewerEvent
from jurat_bus.erasing import ALL_GAPS
from jurat_bus.log import Log
from jurat_bus.stream import Message
from jurat_bus.upkeep.archive import Kind
from jurat_domain.refusals import Damaged


class BlobReferences:
    def __init__(self) -> None:
        self._needed_by: dict[str, int] = {}
        self._chunks: Counter[str] = Counter()
        self._whole: set[str] = set()

    def note(self, kind: Kind, message: Message) -> None:
        if kind == Kind.BLOB:
            blob, _, chunk = message.subject.rpartition(".")
            self._chunks[blob] += 1
            if len(message.body) < CHUNK and self._chunks[blob] > int(chunk):
                self._whole.add(blob)
        elif kind == Kind.EVENT and (b'"dataref"' in message.body or b'"scenariopages"' in message.body):
            with suppress(NewerEvent, ValueError):
                self._note_event(message, Envelope(message.body))

    def _note_event(self, message: Message, envelope: Envelope) -> None:
        if envelope.dataref:
            self._needed_by[blob_subject(message.subject, envelope.dataref)] = message.sequence
        pages = subjects.in_project(subjects.project_of(message.subject), page_store.OWNER)
        for digest in envelope.page_digests:
            self._needed_by[blob_subject(pages, digest)] = message.sequence

    async def require_blobs(self, log: Log) -> None:
        """Raise Damaged, unless the events whose blobs are missing were erased meanwhile or their loss accepted."""
        accepted = await log.stream.last(subjects.erased(ALL_GAPS))
        lacking = {sequence for blob, sequence in self._needed_by.items() if blob not in self._whole}
        lacking = {sequence for sequence in lacking if not accepted or sequence > accepted.sequence}
        if kept := [sequence for sequence in sorted(lacking) if await log.id_at(sequence)]:
            raise Damaged.because(f"{len(kept):,} events lack their records or scenarios, the first at {kept[0]:,}")
