"""One attempt at a run: all that a driver is given, and where it puts what happens."""

import asyncio
from dataclasses import dataclass, field

from jurat_domain.experiment import Budget
from jurat_domain.record import Record, Said, Transcript, led_by
from jurat_domain.scoring import Failure
from jurat_domain.secrets import Secrets
from jurat_domain.usage import Usage
from jurat_domain.versions import Sources
from jurat_llm.models import Models
from jurat_runner.processes import Reaper
from jurat_runner.settings import RunnerSettings


class Ended(Exception):
    """Raised by a driver to end the attempt as other than completed."""

    def __init__(self, status: Failure, message: str, *, final: bool = False, halts: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.halts = halts
        """No run of the execution can do better until a person acts."""
        self.worth_retrying = status == "error" and not final and not halts


@dataclass(frozen=True)
class Bench:
    """What a runner keeps for all of its runs."""

    settings: RunnerSettings
    models: Models
    secrets: Secrets
    reaper: Reaper


@dataclass
class Attempt:
    """It holds no evaluation, so no driver can show one to an agent."""

    bench: Bench
    run_id: str
    prompt: str
    context: str | None
    sources: Sources | None
    budget: Budget | None
    patience: float
    record: Record = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    deadline: asyncio.Timeout = field(default_factory=lambda: asyncio.Timeout(None))
    lost_seconds: float = 0

    def __post_init__(self) -> None:
        self.record.append(Said(type="user", text=self.prompt))

    @property
    def input(self) -> str:
        """For an agent that takes one text."""
        return f"{self.context}\n\n{self.prompt}" if self.context else self.prompt

    def add(self, transcript: Transcript) -> None:
        self.record += led_by(self.prompt, transcript.record, self.context)[1:]
        self.usage += transcript.usage

    def lose(self, seconds: float) -> None:
        """Time that a provider wastes does not count against the agent."""
        self.lost_seconds += seconds
        if (when := self.deadline.when()) is not None and not self.deadline.expired():
            self.deadline.reschedule(when + seconds)

    def hold_to_budget(self) -> None:
        if self.budget and (breach := self.budget.breach(self.usage)):
            raise Ended(*breach, final=True)
