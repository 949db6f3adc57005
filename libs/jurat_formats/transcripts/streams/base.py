"""Defines a stream reader, and buffers for what arrives in pieces."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from jurat_domain.replies import Fault
from jurat_formats.transcripts.fields import Entry


class Stream:
    """Assembles replies from events. `add` removes the fields that it reads, and the rest become leftovers."""

    finished = False
    owes_end = False
    """The sender has shown that it marks the end of a reply, so `[DONE]` alone does not finish one."""

    @staticmethod
    def recognises(event: Entry) -> bool:
        raise NotImplementedError

    def add(self, event: Entry) -> None:
        raise NotImplementedError

    def replies(self) -> Iterable[Entry | Fault]:
        raise NotImplementedError


class Buffer:
    def __init__(self, **fields: object) -> None:
        self.fields: Entry = fields
        self.pieces: defaultdict[str, list[str]] = defaultdict(list)

    def whole(self) -> Entry:
        """Append each field's pieces to its initial text. An initial value that is not text moves to `first_<name>`."""
        for name, pieces in self.pieces.items():
            start = self.fields.get(name)
            if text := "".join(pieces):
                if start and not isinstance(start, str):
                    self.fields[f"first_{name}"] = start
                self.fields[name] = start + text if isinstance(start, str) else text
        self.pieces.clear()
        return self.fields


class Parts:
    def __init__(self) -> None:
        self._all: list[Buffer] = []
        self._open: dict[Hashable, Buffer] = {}

    def __bool__(self) -> bool:
        return bool(self._all)

    def begin(self, key: Hashable, /, **fields: object) -> Buffer:
        self._open[key] = part = Buffer(**fields)
        self._all.append(part)
        return part

    def get_or_begin(self, key: Hashable, /, **fields: object) -> Buffer:
        return self._open.get(key) or self.begin(key, **fields)

    def close(self, key: Hashable) -> None:
        self._open.pop(key, None)

    def whole(self) -> list[Entry]:
        return [part.whole() for part in self._all]
