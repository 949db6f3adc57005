"""Defines one attempt at a run: what a driver is given, and where it records what happens."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any, TypeVar, cast

from jurat_bus.log import Log
from jurat_domain.checks.spending import Spent
from jurat_domain.echoes import new_steps
from jurat_domain.limits import MAX_BYTES
from jurat_domain.record import Record, Said, Transcript, quotable
from jurat_domain.replies import Fault
from jurat_domain.results import Opinion
from jurat_domain.scenario import Budget
from jurat_domain.scoring import Failure
from jurat_domain.secrets import Secrets
from jurat_domain.usage import Usage
from jurat_domain.versions import Sources
from jurat_llm.models import Models
from jurat_runner.environments.base import Environment, Spec
from jurat_runner.processes import Reaper
from jurat_runner.settings import RunnerSettings

if TYPE_CHECKING:
    from jurat_runner.gateway.server import Gateway

T = TypeVar("T")
_FOREVER = 1e6


class Ended(Exception):
    """Ends the attempt as a failure. An `error` is retried unless `final` or `halts` is set."""

    def __init__(self, status: Failure, message: str, *, final: bool = False, halts: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.halts = halts
        """Whether to stop the whole execution, because a person must fix something."""
        self.worth_retrying = status == "error" and not final and not halts


@dataclass(frozen=True)
class Shared:
    settings: RunnerSettings
    models: Models
    secrets: Secrets
    reaper: Reaper
    closing: AsyncExitStack
    log: Log
    """That of the run's project."""
    _singletons: dict[type[Any], Any] = field(default_factory=dict)

    def singleton(self, kind: type[T]) -> T:
        """Return the runner's only instance of `kind`. Its `aclose`, if any, is called at shutdown."""
        if kind not in self._singletons:
            self._singletons[kind] = instance = kind()
            if close := getattr(instance, "aclose", None):
                self.closing.push_async_callback(close)
        return cast(T, self._singletons[kind])


@dataclass
class Attempt:
    """Holds a run's inputs and record. Keep evaluations out, so that no driver can show them to an agent."""

    shared: Shared
    environment: Environment
    run_id: str
    context: str | None
    sources: Sources | None
    budget: Budget | None
    patience: float
    user: Callable[["Attempt"], AsyncIterator[str]]
    max_cost: float | None = None
    """The whole execution's cost limit. Checked here too, as the scheduler sees only ended runs."""
    container: Spec | None = None
    """Set if the workspace has an image."""
    start_in: Path | None = None
    """Where programs start, if not in the workspace."""
    gateway: "Gateway | None" = None
    """Open from before the workspace is made, if the agent asks for one."""
    record: Record = field(default_factory=list)
    """With a gateway, only what the program reports, until the agent has ended."""
    turn_starts: list[int] = field(default_factory=list)
    is_observed: bool = False
    usage: Usage = field(default_factory=Usage)
    usage_is_partial: bool = False
    user_usage: Usage | None = None
    deadline: asyncio.Timeout = field(default_factory=lambda: asyncio.Timeout(None))
    seconds: float = 0
    """Time that the agent took, not counting waits for Jurat or a provider."""
    checked: dict[str, Opinion] = field(default_factory=dict)
    broken_check: str | None = None
    """Why a check cannot run until a person mends it. The execution then halts."""
    left_no_files: bool = False
    covered: list[Path] = field(default_factory=list)
    """The places on the runner's machine that hold the workspace's hidden paths. The sandbox does not show them."""
    denied: list[str] = field(default_factory=list)
    """The calls that Jurat's default permissions refused."""
    scratch: Path = field(init=False)
    """A fresh folder that the agent's programs may write to. It contains `folder`."""
    _turn_was_free: bool = False
    _size: int = 0
    _fault: Fault | None = None

    @property
    def folder(self) -> Path:
        return self.scratch / "workspace"

    @property
    def working_folder(self) -> Path:
        return self.start_in or self.folder

    @property
    def spent(self) -> Spent:
        return Spent(max(0, self.seconds), self.usage, not self.usage_is_partial)

    async def turns(self, with_context: bool = False) -> AsyncIterator[str]:
        """Yield and record each user message. `with_context` puts the context before the first.

        After each turn, raise Ended if a limit is exceeded or the reply was cut off, blocked or unreadable.
        """
        async for text in self.user(self):
            lead = f"{self.context}\n\n" if with_context and self.context and not self.record else ""
            self.turn_starts.append(len(self.record))
            self.record.append(Said(type="user", text=text))
            start = len(self.record)
            usage_before, self._turn_was_free = self.usage.model_copy(), False
            yield lead + text
            if self.usage == usage_before and not self._turn_was_free:
                self.usage_is_partial = True
            if not any(step.type in ("message", "tool_call") for step in self.record[start:]):
                self.record.append(Said(type="message", text=""))
            self.check_budget()
            self.raise_fault()

    def chat_messages(self) -> list[dict[str, str]]:
        roles = {"user": "user", "message": "assistant"}
        return [{"role": roles[step.type], "content": step.text} for step in self.record if step.type in roles]

    def add(self, transcript: Transcript) -> None:
        """Record the agent's steps, skipping any echo of the conversation so far."""
        new = new_steps(self.record, transcript.record, self.context)
        self.record += new
        self.usage += transcript.usage
        self._turn_was_free |= transcript.usage.cost == 0
        self.usage_is_partial |= transcript.usage_is_partial
        self._fault = self._fault or transcript.fault
        self._size += sum(len(quotable(step)) for step in new)

    def raise_fault(self) -> None:
        if fault := self._fault:
            raise Ended(fault.status, fault.message, final=fault.cause != "provider")

    def extend_deadline(self, seconds: float) -> None:
        """Do not count `seconds`, such as a provider's delay, toward the agent's time or time limit."""
        self.seconds -= seconds
        if (when := self.deadline.when()) is not None and not self.deadline.expired():
            self.deadline.reschedule(when + seconds)

    @contextmanager
    def clock_stopped(self) -> Iterator[None]:
        began = monotonic()
        self.extend_deadline(_FOREVER)
        try:
            yield
        finally:
            self.extend_deadline(monotonic() - began - _FOREVER)

    def check_budget(self) -> None:
        usage = self.gateway.seen.usage if self.gateway and self.gateway.seen.usage.tokens else self.usage
        if self.budget and (breach := self.budget.breach(usage)):
            raise Ended(*breach, final=True)
        if self.max_cost and ((usage + (self.user_usage or Usage())).cost or 0) > self.max_cost:
            raise Ended("error", f"one run has cost more than the max_cost of ${self.max_cost:g}", halts=True)
        if self._size > MAX_BYTES:
            raise Ended("failed", f"the record has grown past the limit of {MAX_BYTES // 1_000_000} MB")
