"""Projects the events that belong to no execution, such as saved agents and keys."""

from jurat_domain.base import Model
from jurat_domain.events import (
    AgentLabelled,
    AgentSaved,
    AgentUnlabelled,
    DeliveryAttempted,
    EventRejected,
    ExperimentSaved,
    ExperimentWithdrawn,
    KeySaved,
    RejectionRepeated,
    ScheduleEvent,
    ScheduleFired,
    WebhookSaved,
)
from jurat_domain.exchange.inbox import Rejection
from jurat_domain.pages import ExperimentSummary
from jurat_domain.stored import read_stored
from jurat_views.database import Connection
from jurat_views.entries import Entry
from jurat_views.page_facts import project_page_facts
from jurat_views.statements import SQL


async def project_catalog(connection: Connection, entry: Entry) -> None:
    async def save(statement: str, view: Model, /, **columns: object) -> None:
        shared = {"sequence": entry.sequence, "project": entry.project, "document": view.model_dump_json()}
        await getattr(SQL, statement)(connection, **vars(view) | columns | shared)

    match event := entry.event:
        case AgentSaved(agent=agent):
            await save("save_agent_version", agent)
        case AgentLabelled():
            await save("save_agent_label", event)
        case AgentUnlabelled():
            await save("delete_agent_label", event)
        case ExperimentWithdrawn():
            await save("delete_experiment", event)
        case ExperimentSaved(experiment=experiment):
            fields = vars(experiment) | {"scenarios": len(experiment.scenarios), "saved_at": event.at}
            await save("save_experiment", read_stored(ExperimentSummary, fields), **entry.columns)
            await project_page_facts(connection, experiment)
        case EventRejected():
            await save("add_rejection", read_stored(Rejection, vars(event)), digest=event.digest)
        case RejectionRepeated():
            await save("repeat_rejection", event)
        case WebhookSaved(webhook=webhook):
            await save("save_webhook", webhook, deleted=webhook.deleted_at is not None)
        case DeliveryAttempted(delivery=delivery):
            await save("add_delivery", delivery)
        case ScheduleEvent(schedule=schedule):
            await save("save_schedule", schedule, deleted=schedule.status == "deleted")
            if isinstance(event, ScheduleFired):
                await save("save_firing", event.firing, schedule=schedule.id)
            elif schedule.last_firing is None:  # Any firings under its id are those of a deleted schedule.
                await SQL.drop_firings(connection, project=entry.project, schedule=schedule.id)
        case KeySaved(key=key):
            await save("save_key", key, limited_to=key.project)
