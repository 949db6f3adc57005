"""One attempt at a run: all that a driver is given, and where it puts what happens."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import Any, TypeVar

from jurat_domain.echoes import new_steps
from jurat_domain.experiment import Budget
from jurat_domain.limits import MAX_BYTES
from jurat_domain.record import Record, Said, Transcript, quotable
from jurat_domain.replies import Fault
from jurat_domain.scoring import Failure
from jurat_domain.secrets import Secrets
from jurat_domain.usage import Usage
from jurat_domain.versions import Sources
from jurat_llm.models import Models
from jurat_runner.processes import Reaper
from jurat_runner.settings import RunnerSettings

T = TypeVar("T")


class Ended(Exception):
    """Raised by a driver to end the attempt as other than completed."""

    def __init__(self, status: Failure, message: str, *, final: bool = False, halts: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.halts = halts
        """No run of the execution can do better until a person acts."""
        self.worth_retrying = status == "error" and not final and not halts


@dataclass(frozen=True)
class Shared:
    """What a runner keeps for all of its runs."""

    settings: RunnerSettings
    models: Models
    secrets: Secrets
    reaper: Reaper
    closing: AsyncExitStack
    _kept: dict[type[Any], Any] = field(default_factory=dict)

    def kept(self, kind: type[T]) -> T:
        """The runner's one instance of a pool or a cache. Its `aclose`, if it has one, is called at the end."""
        if kind not in self._kept:
            self._kept[kind] = thing = kind()
            if close := getattr(thing, "aclose", None):
                self.closing.push_async_callback(close)
        kept: T = self._kept[kind]
        return kept


@dataclass
class Attempt:
    """It holds no evaluation, so no driver can show one to an agent."""

    shared: Shared
    run_id: str
    context: str | None
    sources: Sources | None
    budget: Budget | None
    patience: float
    user: Callable[["Attempt"], AsyncIterator[str]]
    max_cost: float | None = None
    """Of the whole execution. The scheduler sees only what has ended."""
    record: Record = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    user_usage: Usage | None = None
    deadline: asyncio.Timeout = field(default_factory=lambda: asyncio.Timeout(None))
    seconds: float = 0
    """The agent's own."""
    scratch: Path = field(init=False)
    """For an agent that starts programs: a fresh folder that they may write to, around the one that they run in."""
    _size: int = 0
    _fault: Fault | None = None

    @property
    def folder(self) -> Path:
        return self.scratch / "workspace"

    async def turns(self, with_context: bool = False) -> AsyncIterator[str]:
        """Give and record what the user says. `with_context` is for an agent that takes nothing but that text.

        A reply that was cut off or blocked, or cannot be read, ends the attempt.
        """
        async for text in self.user(self):
            lead = f"{self.context}\n\n" if with_context and self.context and not self.record else ""
            self.record.append(Said(type="user", text=text))
            start = len(self.record)
            yield lead + text
            if not any(step.type in ("message", "tool_call") for step in self.record[start:]):
                self.record.append(Said(type="message", text=""))
            self.hold_to_budget()
            self.raise_fault()

    def dialogue(self) -> list[dict[str, str]]:
        """The user's and the agent's words so far, as chat messages."""
        roles = {"user": "user", "message": "assistant"}
        return [{"role": roles[step.type], "content": step.text} for step in self.record if step.type in roles]

    def add(self, transcript: Transcript) -> None:
        """Record what the agent did in this turn. It may repeat the conversation so far, which is then left out."""
        new = new_steps(self.record, transcript.record, self.context)
        self.record += new
        self.usage += transcript.usage
        self._fault = self._fault or transcript.fault
        self._size += sum(len(quotable(step)) for step in new)

    def raise_fault(self) -> None:
        if fault := self._fault:
            raise Ended(fault.status, fault.message, final=fault.cause != "provider")

    def lose(self, seconds: float) -> None:
        """Time that a provider wastes does not count against the agent."""
        self.seconds -= seconds
        if (when := self.deadline.when()) is not None and not self.deadline.expired():
            self.deadline.reschedule(when + seconds)

    @contextmanager
    def clock_stopped(self) -> Iterator[None]:
        began, ample = monotonic(), 1e6
        self.lose(ample)
        try:
            yield
        finally:
            self.lose(monotonic() - began - ample)

    def hold_to_budget(self) -> None:
        """A driver that loops calls this at every round."""
        if self.budget and (breach := self.budget.breach(self.usage)):
            raise Ended(*breach, final=True)
        if self.max_cost and ((self.usage + (self.user_usage or Usage())).cost or 0) > self.max_cost:
            raise Ended("error", f"one run has cost more than the max_cost of ${self.max_cost:g}", halts=True)
        if self._size > MAX_BYTES:
            raise Ended("failed", f"the record has grown past the limit of {MAX_BYTES // 1_000_000} MB")
