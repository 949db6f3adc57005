"""Prepares events for the projections. Hashing scenarios is slow, so it is done before the transaction opens."""

from collections.abc import Iterable
from typing import NamedTuple

from pydantic_core import to_json

from jurat_domain.events import Event, ExecutionLaunched, ExperimentSaved
from jurat_domain.execution import Execution
from jurat_domain.staleness import Terms
from jurat_views.rows import tags_column


class Entry(NamedTuple):
    sequence: int
    project: str
    event: Event
    columns: dict[str, object]
    """The columns computed from a launch or a save."""


def entries_of(events: Iterable[tuple[int, str, Event]]) -> list[Entry]:
    return [Entry(sequence, project, event, _columns(sequence, project, event)) for sequence, project, event in events]


def _columns(sequence: int, project: str, event: Event) -> dict[str, object]:
    if isinstance(event, ExperimentSaved):
        # The terms are what decides whether a verdict of this experiment is stale.
        monitor = event.experiment.monitor
        return {"terms": Terms.of(event.experiment).model_dump_json(), "monitor": monitor and monitor.model_dump_json()}
    if not isinstance(event, ExecutionLaunched):
        return {}
    plan, execution = event.plan, Execution.of(event, project)
    return vars(execution) | {
        "sequence": sequence,
        "document": execution.model_dump_json(),
        "agent_filters": [name for a in plan.agents for name in (a.id, f"{a.id}@{a.version}", f"@{a.version}")],
        "experiment_digest": plan.experiment.content_digest() if plan.all_scenarios else None,
        "agents": to_json(plan.agents).decode(),
        "agent_ids": [agent.id for agent in plan.agents],
        "agent_versions": [agent.version for agent in plan.agents],
        "scenarios": plan.experiment.scenario_ids(),
        "digests": plan.experiment.scenario_digests(),
        "total": plan.total,
        "unlisted": event.unlisted,
        "tags": tags_column(plan.experiment.scenario_tags()),
    }
