"""Projects what users define: agents, experiments, schedules, keys and webhooks; and what befalls them."""

import asyncio
from collections.abc import Sequence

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
from jurat_domain.pages import ExperimentSummary
from jurat_domain.staleness import Terms
from jurat_views.database import Connection
from jurat_views.statements import SQL


async def project_catalog(connection: Connection, batch: Sequence[tuple[int, Event]]) -> None:
    for sequence, event in batch:
        match event:
            case AgentSaved(agent=agent):
                row = (agent.id, agent.version, sequence, agent.model_dump_json(), agent.late)
                await connection.execute(SQL["save_agent_version"], *row)
            case AgentLabelled():
                await connection.execute(SQL["save_agent_label"], event.agent, event.label, event.version)
            case ExperimentSaved(experiment=experiment):
                summary = ExperimentSummary(
                    id=experiment.id,
                    name=experiment.name,
                    revision=experiment.revision,
                    agents=experiment.agents,
                    scenarios=len(experiment.scenarios),
                    saved_at=event.at,
                )
                terms = (await asyncio.to_thread(Terms.of, experiment)).model_dump_json()
                await connection.execute(
                    SQL["save_experiment"], experiment.id, sequence, summary.model_dump_json(), terms
                )
            case EventRejected():
                await connection.execute(SQL["add_rejection"], sequence, event.model_dump_json(exclude={"digest"}))
            case WebhookSaved(webhook=webhook):
                deleted = webhook.deleted_at is not None
                await connection.execute(SQL["save_webhook"], webhook.id, sequence, deleted, webhook.model_dump_json())
            case DeliveryAttempted(delivery=delivery):
                await connection.execute(SQL["add_delivery"], delivery.webhook, sequence, delivery.model_dump_json())
            case ScheduleEvent(schedule=schedule):
                deleted, document = schedule.status == "deleted", schedule.model_dump_json()
                await connection.execute(SQL["save_schedule"], schedule.id, sequence, deleted, document)
                if isinstance(event, ScheduleFired):
                    instant, document = event.firing.instant, event.firing.model_dump_json()
                    await connection.execute(SQL["save_firing"], schedule.id, instant, sequence, document)
            case KeySaved(key=key):
                await connection.execute(SQL["save_key"], key.id, sequence, key.model_dump_json())
