"""Gathers spans into traces, and decides when a trace has ended."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

from jurat_domain.monitoring.monitor import Monitor

MAX_TRACE_SPANS = 10_000
MAX_TRACE_BYTES = 50_000_000
MAX_WAITING_BYTES = 200_000_000


class ReceivedSpan(NamedTuple):
    trace: str
    id: str
    parent: str
    name: str
    seconds: float
    is_entry: bool
    """Whether it may stand without its parent, as a request from another service does."""
    is_of_agent: bool
    """False for a span of one of the monitor's other services."""
    revision: str | None
    tags: list[str]
    source: str
    """The span as OTLP JSON. Empty if it was too large to store."""


@dataclass(slots=True)
class Trace:
    id: str
    spans: dict[str, ReceivedSpan] = field(default_factory=dict)
    messages: dict[int, list[str]] = field(default_factory=dict)
    """The ids of its spans in each stored message, by the message's sequence."""
    last_at: float = 0
    size: int = 0
    is_new: bool = False
    """Whether it is known to have no run yet. Otherwise its spans may be late ones."""

    def up_to(self, sequence: int) -> "Trace":
        """Return the trace as it stood when this message had been read."""
        messages = {number: ids for number, ids in self.messages.items() if number <= sequence}
        spans = {id: self.spans[id] for ids in messages.values() for id in ids}
        return Trace(self.id, spans, messages, self.last_at, sum(len(span.source) for span in spans.values()))

    @property
    def roots(self) -> list[ReceivedSpan]:
        return [span for span in self.spans.values() if span.parent not in self.spans]

    @property
    def is_too_large(self) -> bool:
        return len(self.spans) > MAX_TRACE_SPANS or self.size > MAX_TRACE_BYTES

    @property
    def is_whole(self) -> bool:
        roots = self.roots
        return bool(roots) and all(span.is_entry for span in roots) and self.is_of_agent

    @property
    def is_of_agent(self) -> bool:
        return any(span.is_of_agent for span in self.spans.values())

    @property
    def revision(self) -> str | None:
        return min((span.revision for span in self.spans.values() if span.revision), default=None)

    @property
    def seconds(self) -> float | None:
        """How long the request took, if it has one root with times."""
        roots = [root for root in self.roots if root.is_of_agent] or self.roots
        return roots[0].seconds if len(roots) == 1 and roots[0].seconds > 0 else None

    @property
    def tags(self) -> list[str]:
        return sorted({tag for span in self.spans.values() for tag in span.tags})

    def is_skipped_by(self, monitor: Monitor) -> bool:
        if not self.is_of_agent:
            return True
        return self.is_whole and all(any(fnmatchcase(root.name, name) for name in monitor.skip) for root in self.roots)


class OpenTraces:
    """The traces that are not runs yet, oldest first, and the stored messages that they need."""

    def __init__(self) -> None:
        self.traces: dict[str, Trace] = {}
        self._users: Counter[int] = Counter()
        self._size = 0

    def add(self, sequence: int, at: float, spans: Iterable[ReceivedSpan]) -> None:
        for span in spans:
            if (trace := self.traces.get(span.trace)) is None:
                trace = self.traces[span.trace] = Trace(span.trace)
            if sequence not in trace.messages:
                self._users[sequence] += 1
            trace.messages.setdefault(sequence, []).append(span.id)
            if span.id not in trace.spans:
                trace.spans[span.id], trace.last_at = span, at
                trace.size += len(span.source)
                self._size += len(span.source)

    def ended(self, read_until: float, monitor: Monitor, most: int) -> list[Trace]:
        """List traces that have had no new span for long enough, given that all spans until `read_until` are added."""
        found: list[Trace] = []
        excess = self._size - MAX_WAITING_BYTES
        for trace in self.traces.values():
            quiet = read_until - trace.last_at
            has_settled = quiet >= monitor.settle and (trace.is_whole or quiet >= monitor.timeout)
            if has_settled or trace.is_too_large or excess > 0:
                found.append(trace)
                excess -= trace.size
                if len(found) == most:
                    break
        return found

    def perhaps_late(self, read_until: float, monitor: Monitor) -> list[Trace]:
        """List quiet traces that are not whole, and so may be the rest of one that is a run already."""
        quiet = (trace for trace in self.traces.values() if read_until - trace.last_at >= monitor.settle)
        return [trace for trace in quiet if not trace.is_new and not trace.is_whole]

    def remove(self, traces: Iterable[Trace]) -> list[int]:
        """Forget the traces, and return the sequences of the messages that no other needs."""
        unused = []
        for trace in traces:
            self._size -= self.traces.pop(trace.id).size
            for sequence in trace.messages:
                self._users[sequence] -= 1
                if not self._users[sequence]:
                    del self._users[sequence]
                    unused.append(sequence)
        return unused
