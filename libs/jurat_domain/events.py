"""Declares every event, with its subject and the services that may write it."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from jurat_domain.comparing.answer import Answer
from jurat_domain.comparing.suspects import Suspect
from jurat_domain.event_types import EVENTS as EVENTS
from jurat_domain.event_types import TYPES as TYPES
from jurat_domain.event_types import Event as Event
from jurat_domain.event_types import declare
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


@declare("agent.{agent.id}", writers="api importer")
class AgentSaved(Event):
    """An agent got a new version, or its latest was saved again under another name or in another folder."""

    agent: AgentVersion


@declare("agent.{agent}", writers="api importer")
class AgentLabelled(Event):
    agent: str
    label: str
    version: int


@declare("experiment.{experiment.id}", writers="api")
class ExperimentSaved(Event):
    experiment: ExperimentRevision
    edited: bool = False
    """It was changed by an import or in the editor, and not by a project file."""
    from_export: bool = False
    """It comes from an exported project file, which holds the earlier edits."""


@declare("key.{key.id}", writers="api provision", for_admins=True)
class KeySaved(Event):
    """A key was made, revoked or given another role."""

    key: Key
    fingerprint: str


class ScheduleEvent(Event):
    schedule: SavedSchedule


@declare("schedule.{schedule.id}", writers="api scheduler")
class ScheduleSaved(ScheduleEvent):
    """A schedule was saved, paused, resumed or deleted."""


@declare("schedule.{schedule.id}", writers="api scheduler")
class ScheduleFired(ScheduleEvent):
    """A schedule fired. Its launches follow. If one is refused, a second event for the same instant says so."""

    firing: Firing


@declare("webhook.{webhook.id}", writers="api", for_admins=True)
class WebhookSaved(Event):
    """A webhook was made or deleted."""

    webhook: Webhook


@declare("delivery.{delivery.webhook}.{delivery.message_id}.{delivery.attempt}", writers="notifier", for_admins=True)
class DeliveryAttempted(Event):
    delivery: Delivery


@declare("question.{digest}", writers="judge")
class QuestionClassified(Event):
    """The judge model decided what a question is about."""

    digest: str
    about: About


@declare("inbox.{digest}.accepted", writers="api importer")
class EventAccepted(Event):
    """A published event was acted on. A repeat of it changes nothing."""

    digest: str
    source: str
    id: str
    execution: str | None = None
    run_id: str | None = None
    agent_version: int | None = None


@declare("inbox.{digest}.rejected", writers="api importer scheduler")
class EventRejected(Event):
    """A published event was bad, and changed nothing."""

    digest: str
    sender: str
    source: str | None = None
    id: str | None = None
    cause: str


class ExecutionEvent(Event):
    execution: str


@declare("execution.{execution}.launched", writers="api importer scheduler")
class ExecutionLaunched(ExecutionEvent):
    plan: Plan
    launched_by: str


@declare("execution.{execution}.ready", writers="judge")
class JudgeReady(ExecutionEvent):
    """The judge can call its model. Runs wait for this, so that none is paid for in vain."""


@declare("execution.{execution}.stopped", writers="api judge runner scheduler verdict")
class ExecutionStopped(ExecutionEvent):
    """The execution was cancelled or halted, and work on it must stop."""

    status: Literal["cancelled", "halted"]
    reason: str


@declare("execution.{execution}.finished", writers="scheduler")
class ExecutionFinished(ExecutionEvent):
    """The execution has ended, and its counts are final."""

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


@declare("execution.{execution}.compared.{position}", writers="scheduler")
class ExecutionCompared(ExecutionEvent, Answer):
    """One agent was compared with its previous execution, and its suspects were confirmed. Lists stop at 100."""

    position: int
    """The agent's position in the execution."""
    experiment: str
    agent: str
    agent_version: int
    base: str
    summary: str
    suspects: list[Suspect]


@declare("execution.{execution}.deleted", writers="api scheduler")
class ExecutionDeleted(ExecutionEvent):
    """The execution was deleted, and its runs are erased."""

    deleted_by: str


@declare("standing.{experiment}.{selector}", writers="verdict")
class VerdictStood(Event):
    """The standing verdict of an experiment and agent selector is now that of this execution."""

    experiment: str
    selector: str
    """In full, so `bot` is `bot@latest`."""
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
    """An event that names its scenario, agent and repetition, for followers who do not have the plan."""

    experiment: str
    scenario: str
    agent: str
    agent_version: int
    repetition: int


@declare("run.{execution}.{slot}.queued.runner", "run.{execution}.{slot}.queued.external.{agent}", writers="scheduler")
class RunQueued(SlotEvent):
    """A run waits for a runner. For an external agent, the event also has the prompt and a deadline."""

    prompt: str | None = None
    context: str | None = None
    deadline: datetime | None = None

    def subject_template(self) -> str:
        for_runner, for_external_agent = self.declaration.subjects
        return for_external_agent if self.deadline else for_runner


@declare("run.{execution}.{slot}.started.{attempt}", writers="api importer runner")
class RunStarted(RunEvent):
    attempt: int


class RunSpent(RunEvent):
    usage: Usage = Field(default_factory=Usage)
    user_usage: Usage | None = None
    """What a simulated user used."""
    copied_from: str | None = None
    """The parent execution's run of which this is a copy. Its usage was counted there."""


@declare("run.{execution}.{slot}.interrupted.{attempt}", writers="runner")
class RunInterrupted(RunSpent):
    """An attempt gave no ending, through no fault of the agent. Another follows."""

    attempt: int
    cause: Literal["error", "shutdown"]
    message: str


class RunEnded(RunSpent):
    record: Record = []
    masking: Masking | None = None
    """What masking did to the record. Absent if the run failed, or if release 0.1.0 stored it."""
    seconds: float | None = None
    imported_from: str | None = None
    published_as: str | None = None
    """Marks the inbox event that ended the run, which may be handled again after a crash."""


@declare("run.{execution}.{slot}.ended", writers="api importer runner scheduler")
class RunCompleted(RunEnded):
    pass


@declare("run.{execution}.{slot}.ended", writers="api importer runner scheduler")
class RunFailed(RunEnded):
    status: Failure
    message: str


@declare("run.{execution}.{slot}.judged.{position}", writers="judge")
class EvaluationJudged(RunEvent):
    position: int
    """The evaluation's position in its scenario."""
    result: EvaluationResult


@declare("run.{execution}.{slot}.labelled.{position}", writers="api")
class EvaluationLabelled(RunEvent):
    """A person said whether a result is right. It replaces any earlier label, and changes no verdict."""

    position: int
    right: bool | None = None
    """Absent when the label is cleared."""
    note: str | None = None
    labelled_by: str


@declare("run.{execution}.{slot}.verdict", writers="scheduler verdict")
class VerdictComputed(SlotEvent):
    verdict: RunVerdict
    score: float | None = None
    reason: Reason | None = None
