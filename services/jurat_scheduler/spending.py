"""Halts an execution once its agents, simulated users and judge together cost over `max_cost`."""

from jurat_bus import subjects
from jurat_bus.log import Log
from jurat_commands.stops import halt
from jurat_domain.events import EvaluationJudged, RunSpent
from jurat_domain.usage import Usage


async def enforce_max_cost(log: Log, execution: str, max_cost: float | None, since: int) -> None:
    if max_cost is None:
        return None
    spent = Usage()
    patterns = [subjects.runs(execution, fact) for fact in ("ended", "interrupted.*", "judged.*")]
    async for batch, _ in log.follow(patterns, since):
        for stored in batch:
            stored.require_known()
            match stored.event:
                case RunSpent(usage=agent, user_usage=user, copied_from=None):
                    spent += agent + (user or Usage())
                case EvaluationJudged(result=result):
                    spent += result.usage
        if spent.unpriced:
            advice = "set JURAT_PRICES for the model, and have the agent report its model or its cost"
            return await halt(log, execution, f"max_cost cannot be held, as some tokens have no price: {advice}")
        if (spent.cost or 0) > max_cost:
            return await halt(log, execution, f"it has cost ${spent.cost:g}, and its max_cost is ${max_cost:g}")
    return None
