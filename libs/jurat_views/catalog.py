"""Projects the events that belong to no execution, such as saved agents and keys."""

import asyncio

from jurat_domain.base import Model
from jurat_domain.events import (
    AgentLabelled,
    AgentSaved,
    DeliveryAttempted,
    Event,
    EventRejected,
    ExperimentSaved,
    KeySaved,
    ScheduleEvent,
    ScheduleFired,
    WebhookSaved,
)
from jurat_domain.exchange.inbox import Rejection
from jurat_domain.pages import ExperimentSummary
from jurat_domain.staleness import Terms
from jurat_domain.stored import read_stored
from jurat_views.database import Connection
from jurat_views.statements import SQL


async def project_catalog(connection: Connection, sequence: int, event: Event) -> None:
    async def save(statement: str, view: Model, /, **columns: object) -> None:
        row = vars(view) | columns | {"sequence": sequence, "document": view.model_dump_json()}
        await getattr(SQL, statement)(connection, **row)

    match event:
        case AgentSaved(agent=agent):
            await save("save_agent_version", agent)
        case AgentLabelled():
            await save("save_agent_label", event)
        case ExperimentSaved(experiment=experiment):
            fields = vars(experiment) | {"scenarios": len(experiment.scenarios), "saved_at": event.at}
            terms = await asyncio.to_thread(Terms.of, experiment)
            await save("save_experiment", read_stored(ExperimentSummary, fields), terms=terms.model_dump_json())
        case EventRejected():
            await save("add_rejection", read_stored(Rejection, vars(event)))
        case WebhookSaved(webhook=webhook):
            await save("save_webhook", webhook, deleted=webhook.deleted_at is not None)
        case DeliveryAttempted(delivery=delivery):
            await save("add_delivery", delivery)
        case ScheduleEvent(schedule=schedule):
            await save("save_schedule", schedule, deleted=schedule.status == "deleted")
            if isinstance(event, ScheduleFired):
                await save("save_firing", event.firing, schedule=schedule.id)
        case KeySaved(key=key):
            await save("save_key", key)
