"""Declares every event, with its subject and the services that may write it."""

from datetime import date, datetime
from typing import Literal

from pydantic import Field

from jurat_domain.bundles import Bundle
from jurat_domain.checks.spending import Spent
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
from jurat_domain.plan import Plan, Published, split_run_id
from jurat_domain.record import Record
from jurat_domain.results import About, EvaluationResult, Opinion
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


@declare("agent.{agent}", writers="api")
class AgentUnlabelled(Event):
    """A label was removed from an agent."""

    agent: str
    label: str


@declare("experiment.{experiment.id}", writers="api")
class ExperimentSaved(Event):
    experiment: ExperimentRevision
    edited: bool = False
    """True if the change came from an import or the editor, not from a project file."""
    from_export: bool = False
    """True if saved from an exported project file, which includes the earlier edits."""


@declare("experiment.{experiment}", writers="api")
class ExperimentWithdrawn(Event):
    """The import that created an experiment was undone. The id is free again, and its revisions count on."""

    experiment: str
    revision: int


@declare("bundle.{digest}", writers="api", for_admins=True)
class BundleStored(Event):
    """The files of a workspace, an agent or a check were sent, and all of them are stored."""

    digest: str
    bundle: Bundle
    stored_by: str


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
    """A schedule fired. If a launch is then refused, a second event with the same `instant` records the refusal."""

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
    also_words: bool = False


@declare("inbox.{digest}.accepted", writers="api importer")
class EventAccepted(Event):
    """An event from an outside sender was handled. Duplicates of that event are ignored."""

    digest: str
    source: str
    id: str
    execution: str | None = None
    run_id: str | None = None
    agent_version: int | None = None
    about: str | None = None
    """The experiment, scenario and agent that the event names. The same id with others is no duplicate."""


@declare("inbox.{digest}.rejected", writers="api importer scheduler")
class EventRejected(Event):
    """An event from an outside sender was rejected, and changed nothing."""

    digest: str
    sender: str
    source: str | None = None
    id: str | None = None
    type: str | None = None
    cause: str
    message: str | None = None
    """Names the request or the inbox message that brought it, to tell a redelivery from a repeat."""


@declare("inbox.{digest}.repeated.{message}", writers="api importer")
class RejectionRepeated(Event):
    """A rejected event was sent again, and rejected for the same cause."""

    digest: str
    message: str


class ExecutionEvent(Event):
    execution: str


@declare("execution.{execution}.launched", writers="api importer scheduler")
class ExecutionLaunched(ExecutionEvent):
    plan: Plan
    launched_by: str
    request: str | None = None
    """A digest of the request, to tell a repeat from another request with the same idempotency key."""
    unlisted: bool = False
    """Whether lists of executions leave it out, as they do those of published runs."""


@declare("execution.{execution}.ready", writers="judge")
class JudgeReady(ExecutionEvent):
    """The judge can call its model. Runs start only after this event, so that no paid run goes unjudged."""


@declare("execution.{execution}.image.{key}", writers="runner")
class ImagePinned(ExecutionEvent):
    """The name of an image was resolved, before the first run that uses it. All later runs get the same content."""

    key: str
    """A digest of the name."""
    image: str
    pinned: str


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
    """For a rejudge or a retry: when the original execution was launched."""
    all_scenarios: bool
    bypasses_runner: bool = False
    published: Published | None = None
    status: Literal["finished", "cancelled", "halted"]
    reason: str | None = None
    verdict: ExecutionVerdict
    pass_rate: float
    counts: Counts
    agents: list[AgentFigures]
    confirms: str | None = None
    """The execution whose suspects were re-run."""


@declare("execution.{execution}.compared.{position}", writers="scheduler")
class ExecutionCompared(ExecutionEvent, Answer):
    """An agent was compared with its previous execution, after re-running suspects. Lists hold up to 100 items."""

    position: int
    """Index into the plan's agents."""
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
    counted: bool = False
    """Whether an EventsErased counts its events. Release 0.1.0 erased them without one."""


@declare("erased.{digest}", writers="api scheduler verdict", for_admins=True)
class EventsErased(Event):
    """Events are about to be erased. They are counted, so that any other gap in the log shows a loss."""

    digest: str
    """Stands for what is erased, such as an execution."""
    up_to: int
    """The sequence of the last such event that is counted."""
    total: int
    """How many events the whole log has had erased."""


@declare("standing.{experiment}.{selector}", writers="api verdict")
class VerdictStood(Event):
    """This execution now provides the standing (current) verdict for an experiment and agent selector."""

    experiment: str
    selector: str
    """Always with `@`: `bot@latest`, not `bot`."""
    agent_version: int
    execution: str
    launched_at: datetime
    verdict: ExecutionVerdict
    previous_verdict: ExecutionVerdict | None = None
    counts: Counts | None = None
    """Set if the verdict pools a window of published runs. `execution` is then that of the newest."""


@declare("regression.{experiment}.{agent}.{agent_version}", writers="api")
class VersionRegressed(Event):
    """A version's published runs pass clearly less often than those of the version before."""

    experiment: str
    agent: str
    agent_version: int
    counts: Counts
    base_version: int
    base_counts: Counts
    execution: str
    """That of the newest run."""


@declare("traces.{experiment}.{agent}", writers="importer")
class TracesTaken(Event):
    """These traces become the runs of an execution. Each such event follows the last, so no trace is taken twice."""

    experiment: str
    agent: str
    agent_version: int
    execution: str
    traces: list[str]
    up_to: int
    """The sequence of the last message of spans that had been read."""
    behind: float
    """How many seconds that message had waited."""


@declare("trace.{experiment}.{agent}.{trace}", writers="importer")
class TraceRecorded(Event):
    """A trace has become a run, so any span of it that still comes is a repeat or late."""

    experiment: str
    agent: str
    trace: str
    spans: list[str]
    runs: list[str]


@declare("spending.{experiment}", writers="judge")
class JudgeSpent(Event):
    """What judging an experiment's published runs has cost on a day, by UTC. Kept only for a `max_daily_cost`."""

    experiment: str
    day: date
    usage: Usage


class RunEvent(Event):
    run_id: str

    @property
    def execution(self) -> str:
        return split_run_id(self.run_id)[0]

    @property
    def slot(self) -> int:
        return split_run_id(self.run_id)[1]


class SlotEvent(RunEvent):
    """Names the run's scenario, agent and repetition, so that subscribers do not need the plan."""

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
    """The simulated user's usage."""
    copied_from: str | None = None
    """The id of the run that was copied. Usage counts only in that run's execution."""


@declare("run.{execution}.{slot}.interrupted.{attempt}", writers="runner")
class RunInterrupted(RunSpent):
    """An attempt broke off through no fault of the agent. The run will be tried again."""

    attempt: int
    cause: Literal["error", "shutdown"]
    message: str


class RunEnded(RunSpent):
    record: Record = []
    masking: Masking | None = None
    """What masking did to the record. Absent if the run failed, or if release 0.1.0 stored it."""
    seconds: float | None = None
    usage_is_whole: bool = False
    """Whether the usage is known to cover all of the agent's replies."""
    checked: dict[str, Opinion] = Field(default_factory=dict, exclude_if=lambda checked: not checked)
    """What each custom check found while the workspace existed, by the digest of the check, its code and variables."""
    left_no_files: bool = Field(False, exclude_if=lambda empty: not empty)
    """Whether the agent left its workspace empty, so that a later check can be given an equal one."""
    tags: list[str] = Field(default_factory=list, exclude_if=lambda tags: not tags)
    """The run's own tags, beside its scenario's."""
    observed: bool = Field(False, exclude_if=lambda observed: not observed)
    """Whether Jurat saw the model's calls itself, through the gateway or as a `model` agent."""
    imported_from: str | None = None
    published_as: str | None = None
    """The key of the inbox event that ended the run, used to recognise its redelivery after a crash."""

    @property
    def spent(self) -> Spent:
        return Spent(self.seconds, self.usage, self.usage_is_whole)


@declare("run.{execution}.{slot}.ended", writers="api importer runner scheduler")
class RunCompleted(RunEnded):
    pass


@declare("run.{execution}.{slot}.ended", writers="api importer runner scheduler")
class RunFailed(RunEnded):
    status: Failure
    message: str


@declare("run.{execution}.{slot}.queued.runner", writers="judge")
class ChecksQueued(RunEvent):
    """A runner is to run the custom checks on a record that no runner made for this execution."""


@declare("run.{execution}.{slot}.judged.{position}", writers="judge runner")
class EvaluationJudged(RunEvent):
    position: int
    """Index into `Scenario.all_evaluations()`."""
    result: EvaluationResult


@declare("run.{execution}.{slot}.labelled.{position}", writers="api")
class EvaluationLabelled(RunEvent):
    """A person marked a result right or wrong. The label replaces any earlier label, and changes no verdict."""

    position: int
    right: bool | None = None
    """Absent when the label is cleared."""
    note: str | None = None
    labelled_by: str


@declare("run.{execution}.{slot}.outdated", writers="importer scheduler")
class RunOutdated(RunEvent):
    """More of the run's trace came after its record was made, so a pass does not stand."""


@declare("run.{execution}.{slot}.named", writers="api")
class ReasonNamed(Event):
    """A model sorted the judge's reason for this run's failure into a kind. Runs with an equal reason share it."""

    execution: str
    slot: int
    reason: str
    """A digest of the evaluation's id and of the reason, without its ids and numbers."""
    kind: str | None = None
    """Absent if the reason fits no kind."""
    model: str
    usage: Usage | None = None
    """What the whole request cost. Only one of its events has this."""


@declare("run.{execution}.{slot}.verdict", writers="scheduler verdict")
class VerdictComputed(SlotEvent):
    verdict: RunVerdict
    score: float | None = None
    reason: Reason | None = None
