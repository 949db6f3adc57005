"""Projects what users define: agents, experiments and keys, and the events that were rejected."""

from collections.abc import Sequence

from jurat_domain.events import AgentLabelled, AgentSaved, Event, EventRejected, ExperimentSaved, KeySaved
from jurat_domain.pages import ExperimentSummary
from jurat_views.database import Connection
from jurat_views.statements import SQL


async def project_catalog(connection: Connection, batch: Sequence[tuple[int, Event]]) -> None:
    for sequence, event in batch:
        match event:
            case AgentSaved(agent=agent):
                document = agent.model_dump_json()
                await connection.execute(SQL["save_agent_version"], agent.id, agent.version, sequence, document)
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
                await connection.execute(SQL["save_experiment"], experiment.id, sequence, summary.model_dump_json())
            case EventRejected():
                await connection.execute(SQL["add_rejection"], sequence, event.model_dump_json(exclude={"digest"}))
            case KeySaved(key=key):
                await connection.execute(SQL["save_key"], key.id, sequence, key.model_dump_json())
