"""How each slot of an ended execution went."""

from pydantic_core import from_json

from jurat_domain.execution import Execution
from jurat_domain.outcomes import RunOutcome
from jurat_domain.refusals import NotFound
from jurat_views.queries import Queries

_BATCH = 2500


async def slot_outcomes(queries: Queries, execution: Execution) -> list[RunOutcome]:
    sequence = (await queries.one(f"execution '{execution.id}'", "execution_sequence", execution.id))["sequence"]
    slots = []
    for first in range(0, execution.counts.total, _BATCH):
        slots += [_outcome(row["document"]) for row in await queries.rows("outcomes", sequence, first, _BATCH)]
    if len(slots) < execution.counts.total:
        raise NotFound(f"the execution '{execution.id}' was deleted")
    return slots


def _outcome(document: str | None) -> RunOutcome:
    run = from_json(document) if document else None
    if not run or not run["verdict"]:
        return RunOutcome(verdict="none", reason="cancelled")
    return RunOutcome(
        verdict=run["verdict"],
        reason=run["reason"],
        failed=tuple(result["id"] for result in run["evaluation_results"] if result["outcome"] == "failed"),
        seconds=run["seconds"],
        cost=run["agent_usage"]["cost"],
    )
