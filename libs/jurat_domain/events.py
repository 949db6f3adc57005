"""Every fact that the log can hold. Fields may be added; stored events must stay readable."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from jurat_domain.base import Model
from jurat_domain.comparing.answer import Answer
from jurat_domain.comparing.suspects import Suspect
from jurat_domain.exchange.webhooks import Delivery, Webhook
from jurat_domain.experiment import ExperimentRevision
from jurat_domain.figures import AgentFigures
from jurat_domain.keys import Key
from jurat_domain.masking import Masking
from jurat_domain.plan import Plan, split_run_id
from jurat_domain.record import Record
from jurat_domain.results import About, EvaluationResult
from jurat_domain.schedules import Firing, SavedSchedule
from jurat_domain.scoring import Counts, ExecutionVerdict, Failure, Reason, RunVerdict
from jurat_domain.usage import Usage
from jurat_domain.versions import AgentVersion


class Event(Model):
    at: datetime


class AgentSaved(Event):
    """A new version, or the latest one again under another name or in another folder."""

    agent: AgentVersion


class AgentLabelled(Event):
    agent: str
    label: str
    version: int


class ExperimentSaved(Event):
    experiment: ExperimentRevision
    edited: bool = False
    """By an import or an edit, and not from a project file."""
    from_export: bool = False
    """From a project file that was exported, and so holds the edits before it."""


class KeySaved(Event):
    """A key was made, revoked or given another role."""

    key: Key
    fingerprint: str


class ScheduleEvent(Event):
    schedule: SavedSchedule


class ScheduleSaved(ScheduleEvent):
    """A schedule was saved, paused, resumed or deleted."""


class ScheduleFired(ScheduleEvent):
    """Comes ahead of its launches. If one of those is refused, a second for the same instant corrects it."""

    firing: Firing


class WebhookSaved(Event):
    """A webhook was made or deleted."""

    webhook: Webhook


class DeliveryAttempted(Event):
    delivery: Delivery


class QuestionClassified(Event):
    """The judge model decided what a question is about."""

    digest: str
    about: About


class EventAccepted(Event):
    """A published event has had all its effects, and will have none again."""

    digest: str
    source: str
    id: str
    execution: str | None = None
    run_id: str | None = None
    agent_version: int | None = None


class EventRejected(Event):
    """A published event was bad, and changed nothing."""

    digest: str
    sender: str
    source: str | None = None
    id: str | None = None
    cause: str


class ExecutionEvent(Event):
    execution: str


class ExecutionLaunched(ExecutionEvent):
    plan: Plan
    launched_by: str


class JudgeReady(ExecutionEvent):
    """The judge has what it needs to call its model, so agents may be paid for."""


class ExecutionStopped(ExecutionEvent):
    """No more work is to be done for it."""

    status: Literal["cancelled", "halted"]
    reason: str


class ExecutionFinished(ExecutionEvent):
    """The counts are final."""

    experiment: str
    launched_at: datetime
    ran_at: datetime | None = None
    """When the agent ran, if that was in an earlier execution."""
    all_scenarios: bool
    status: Literal["finished", "cancelled", "halted"]
    reason: str | None = None
    verdict: ExecutionVerdict
    pass_rate: float
    counts: Counts
    agents: list[AgentFigures]
    confirms: str | None = None
    """The execution that this one ran again in part, to confirm a break."""


class ExecutionCompared(ExecutionEvent, Answer):
    """One agent was compared with its previous execution, and its suspects were confirmed. Lists stop at 100."""

    position: int
    """Among the execution's agents."""
    experiment: str
    agent: str
    agent_version: int
    base: str
    summary: str
    suspects: list[Suspect]


class ExecutionDeleted(ExecutionEvent):
    """The tombstone of an execution whose runs are erased."""

    deleted_by: str


class VerdictStood(Event):
    """The standing verdict of an experiment and agent selector is now that of this execution."""

    experiment: str
    selector: str
    """Written out: `bot` is `bot@latest`."""
    agent_version: int
    execution: str
    launched_at: datetime
    verdict: ExecutionVerdict
    previous_verdict: ExecutionVerdict | None = None


class RunEvent(Event):
    run_id: str

    @property
    def execution(self) -> str:
        return split_run_id(self.run_id)[0]

    @property
    def slot(self) -> int:
        return split_run_id(self.run_id)[1]


class SlotEvent(RunEvent):
    """Says which slot it is of, for followers who do not hold the plan."""

    experiment: str
    scenario: str
    agent: str
    agent_version: int
    repetition: int


class RunQueued(SlotEvent):
    """That of an external agent also says what to do, and by when."""

    prompt: str | None = None
    context: str | None = None
    deadline: datetime | None = None


class RunStarted(RunEvent):
    attempt: int


class RunSpent(RunEvent):
    usage: Usage = Field(default_factory=Usage)
    user_usage: Usage | None = None
    """Of a simulated user."""
    copied_from: str | None = None
    """The run of the parent execution that this one repeats, and that has paid for it."""


class RunInterrupted(RunSpent):
    """An attempt gave no ending, through no fault of the agent. Another follows."""

    attempt: int
    cause: Literal["error", "shutdown"]
    message: str


class RunEnded(RunSpent):
    record: Record = []
    masking: Masking | None = None
    """Absent if the run failed, or if an earlier release stored it."""
    seconds: float | None = None
    imported_from: str | None = None
    published_as: str | None = None
    """Marks the inbox event that ended the run, which may be handled again after a crash."""


class RunCompleted(RunEnded):
    pass


class RunFailed(RunEnded):
    status: Failure
    message: str


class EvaluationJudged(RunEvent):
    position: int
    """Among the scenario's evaluations."""
    result: EvaluationResult


class EvaluationLabelled(RunEvent):
    """A person said whether a result is right. It replaces any earlier label, and changes no verdict."""

    position: int
    right: bool | None = None
    """Absent when the label is cleared."""
    note: str | None = None
    labelled_by: str


class VerdictComputed(SlotEvent):
    verdict: RunVerdict
    score: float | None = None
    reason: Reason | None = None


EVENTS: tuple[type[Event], ...] = (
    AgentSaved,
    AgentLabelled,
    ExperimentSaved,
    KeySaved,
    ScheduleSaved,
    ScheduleFired,
    WebhookSaved,
    DeliveryAttempted,
    QuestionClassified,
    EventAccepted,
    EventRejected,
    ExecutionLaunched,
    JudgeReady,
    ExecutionStopped,
    ExecutionFinished,
    ExecutionCompared,
    ExecutionDeleted,
    VerdictStood,
    RunQueued,
    RunStarted,
    RunInterrupted,
    RunCompleted,
    RunFailed,
    EvaluationJudged,
    EvaluationLabelled,
    VerdictComputed,
)
