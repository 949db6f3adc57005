import asyncio
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import Query, Response

from jurat_api.backend import Backend, Jurat, reaching_log
from jurat_api.routes.comparisons import get_outcomes
from jurat_api.web.excerpts import Room
from jurat_api.web.pages.run import view_of
from jurat_api.web.visit import Visit, Visitor, page_router
from jurat_commands.deletions import require_ended
from jurat_commands.once import Once
from jurat_domain.comparison import Comparison, Side, compare
from jurat_domain.outcomes import Outcomes
from jurat_domain.pages import ExecutionId, ExecutionQuery
from jurat_domain.plan import run_id
from jurat_domain.refusals import Refusal
from jurat_domain.sheet import Sheet

router = page_router()

_ROOM = Room(steps=40, characters=40_000)
Chosen = ExecutionId | Literal[""]
Position = Annotated[int, Query(ge=0)]


@dataclass(frozen=True)
class _Compared:
    comparison: Comparison
    runs: list[list[tuple[str, str]]]
    """For each pair of agents and each of its flips, the two runs that show it."""


_recent: Once[_Compared] = Once(8)


@router.get("/compare")
async def compare_page(
    jurat: Jurat,
    visit: Visit,
    base: Chosen = "",
    new: Chosen = "",
    base_agent: str = "",
    new_agent: str = "",
    pair: Position = 0,
    flip: Position = 0,
) -> Response:
    asked = {"base": base, "new": new, "base_agent": base_agent, "new_agent": new_agent}
    try:
        if not base or (not new and len((await jurat.queries.execution(base)).agents) == 1):
            return await _chooser(jurat, visit, asked)
        found = await _compared(jurat, base, "" if new == base else new, base_agent or None, new_agent or None)
    except Refusal as refusal:
        return await _chooser(jurat, visit, asked, refusal)
    pairs = sorted(
        zip(found.comparison.agents, found.runs, strict=True),
        key=lambda each: (each[0].outcome != "regressed", each[0].difference or 0),
    )
    runs = pairs[pair := min(pair, len(pairs) - 1)][1]
    flip = max(min(flip, len(runs) - 1), 0)
    return visit.page(
        "compare.html",
        comparison=found.comparison,
        pairs=[agents for agents, _ in pairs],
        pair=pair,
        flip=flip,
        views=[await view_of(jurat, id, _ROOM) for id in runs[flip]] if runs else [],
        asked={name: value for name, value in asked.items() if value},
    )


async def _chooser(jurat: Backend, visit: Visitor, asked: dict[str, str], error: Refusal | None = None) -> Response:
    known = None if error else asked["base"] or asked["new"]
    experiment = (await jurat.queries.execution(known)).experiment if known else None
    recent = await jurat.queries.executions(ExecutionQuery(experiment=experiment, limit=100))
    ended = [execution for execution in recent.data if execution.status != "running"]
    return visit.page("compare_chooser.html", error, executions=ended, asked=asked)


async def _compared(jurat: Backend, base: str, new: str, base_agent: str | None, new_agent: str | None) -> _Compared:
    states = []
    for id in filter(None, (base, new)):
        async with reaching_log():
            await require_ended(jurat.log, id)
        states.append((id, (await jurat.queries.execution(id)).active_at))

    async def load() -> _Compared:
        before, after = await get_outcomes(jurat, base), await get_outcomes(jurat, new) if new else None
        return await asyncio.to_thread(_compare, before, after, base_agent, new_agent)

    return await _recent.get((*states, base_agent, new_agent), load)


def _compare(base: Outcomes, new: Outcomes | None, base_agent: str | None, new_agent: str | None) -> _Compared:
    comparison, runs = compare(Sheet.of(base), Sheet.of(new) if new else None, base_agent, new_agent), []
    for pair in comparison.agents:
        worse = {flip.scenario: flip.difference <= 0 for flip in pair.flips}
        before = _telling_runs(base, pair.base, worse)
        after = _telling_runs(new or base, pair.new, {scenario: not fell for scenario, fell in worse.items()})
        runs.append([(before[scenario], after[scenario]) for scenario in worse])
    return _Compared(comparison, runs)


def _telling_runs(outcomes: Outcomes, side: Side, better: dict[str, bool]) -> dict[str, str]:
    """Of each scenario's repetitions, the best where this side is the better one, and otherwise the worst."""
    agent = [(each.id, each.version) for each in outcomes.agents].index((side.agent, side.version))
    chosen = {}
    for position, scenario in enumerate(outcomes.scenarios):
        if scenario.id in better:
            runs = scenario.runs[agent]
            ranked = [(run.verdict == "pass", -len(run.failed), n) for n, run in enumerate(runs) if run.is_evidence]
            repetition = (max if better[scenario.id] else min)(ranked)[-1]
            slot = (position * len(outcomes.agents) + agent) * len(runs) + repetition
            chosen[scenario.id] = run_id(outcomes.execution.id, slot)
    return chosen
