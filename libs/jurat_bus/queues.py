"""Defines the durable queues: which service gets which events."""

from dataclasses import dataclass

from nats.js.api import ConsumerConfig, DeliverPolicy

from jurat_bus import subjects
from jurat_bus.log import Log
from jurat_bus.stream import NO_CONSUMER, Stream
from jurat_domain import events
from jurat_domain.base import DEFAULT_PROJECT
from jurat_domain.exchange.webhooks import Webhook


@dataclass(frozen=True)
class Queue:
    name: str
    subjects: list[str]
    after: int | None = None
    """Deliver only the messages after this sequence. None delivers the whole stream."""

    def stream(self, log: Log) -> Stream:
        return log.inbox if self is IMPORTER else log.stream

    async def create(self, log: Log) -> None:
        config = ConsumerConfig(
            name=self.name,
            durable_name=self.name,
            filter_subjects=self.subjects,
            ack_wait=log.ack_wait,
            max_ack_pending=-1,
            max_deliver=-1,  # Unlimited, or the server would silently drop a message that keeps failing.
        )
        if self.after is not None:
            config.deliver_policy, config.opt_start_seq = DeliverPolicy.BY_START_SEQUENCE, self.after + 1
        stream = self.stream(log)
        await stream.call(lambda: stream.js.add_consumer(stream.name, config))

    async def delete(self, stream: Stream) -> None:
        await stream.call(lambda: stream.js.delete_consumer(stream.name, self.name), unless=NO_CONSUMER)


def _of_events(name: str, *kinds: type[events.Event]) -> Queue:
    return Queue(name, subjects.in_all_projects(subjects.patterns(*kinds)))


IMPORTER = Queue("importer", [f"{subjects.INBOX}.>"])
SCHEDULER = _of_events("scheduler", events.ExecutionLaunched)
TRIGGERS = _of_events("triggers", events.AgentSaved, events.AgentLabelled)
RUNNER = Queue("runner", subjects.in_all_projects([subjects.runs("*", "queued.runner")]))
JUDGE = _of_events("judge", events.ExecutionLaunched, events.RunCompleted)
VERDICT = _of_events(
    "verdict", events.RunFailed, events.EvaluationJudged, events.ExecutionFinished, events.ExecutionDeleted
)
ON_THE_LOG = (SCHEDULER, TRIGGERS, RUNNER, JUDGE, VERDICT)


def of_webhook(project: str, webhook: Webhook, created: int) -> Queue:
    sources = {
        "execution.finished": subjects.execution("*", "finished"),
        "execution.compared": subjects.execution("*", "compared.*"),
        "verdict.changed": subjects.standing(webhook.experiment or "*", "*"),
        "version.regressed": subjects.one(events.VersionRegressed, webhook.experiment or "*", "*", "*"),
    }
    wanted = [subjects.in_project(project, subject) for type_, subject in sources.items() if type_ in webhook.types]
    return Queue(f"webhook-{webhook.id}", wanted, after=created)


def of_external_agent(project: str, agent_id: str) -> Queue:
    subject = subjects.one(events.RunQueued, "*", "*", agent_id)
    name = agent_id if project == DEFAULT_PROJECT else f"{project}+{agent_id}"
    return Queue(f"external-{name.replace('.', '~')}", [subjects.in_project(project, subject)])
