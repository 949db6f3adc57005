"""Shows a comparison, and re-runs its suspected regressions."""

from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import Form, Query, Response
from pydantic import BaseModel, Field

from jurat_api.backend import Jurat
from jurat_api.routes.comparisons import confirm, get_comparison
from jurat_api.web.auth import User, page_router, redirect
from jurat_api.web.excerpts import Limits
from jurat_api.web.forms import parse_form
from jurat_api.web.pages.run import view_of
from jurat_api.web.scenario_names import scenario_names
from jurat_api.web.source_diffs import source_diffs
from jurat_commands import agents
from jurat_domain.comparing.comparison import worst_first
from jurat_domain.confirming import ConfirmRequest
from jurat_domain.pages import ExecutionId, ExecutionQuery
from jurat_domain.refusals import Refusal
from jurat_formats.failures import explain
from jurat_formats.findings import suspects_to_explain

router = page_router()

_LIMITS = Limits(steps=40, characters=40_000)
_ROWS = 20


class CompareQuery(BaseModel):
    base: ExecutionId | Literal[""] = ""
    new: ExecutionId | Literal[""] = ""
    base_agent: str = ""
    new_agent: str = ""
    pair: int = Field(0, ge=0)
    flip: int = Field(0, ge=0)

    @property
    def other(self) -> str | None:
        """Return `new`, or None when comparing the agents within `base`."""
        return self.new if self.new and self.new != self.base else None


@router.get("/compare")
async def compare_page(jurat: Jurat, user: User, query: Annotated[CompareQuery, Query()]) -> Response:
    return await _show(jurat, user, query)


@router.post("/compare/confirm")
async def confirm_suspects(jurat: Jurat, user: User, query: Annotated[CompareQuery, Form()]) -> Response:
    user.key.require("editor", "confirm an execution")
    sides = query.model_dump(include={"base_agent", "new_agent"}) | {"base": query.base if query.other else ""}
    try:
        await confirm(jurat, user.key, query.other or query.base, parse_form(ConfirmRequest, sides))
    except Refusal as refusal:
        return await _show(jurat, user, query, refusal)
    return redirect(f"/compare?{urlencode(query.model_dump(exclude_defaults=True))}")


async def _show(jurat: Jurat, user: User, query: CompareQuery, error: Refusal | None = None) -> Response:
    base = query.base
    try:
        if not base or (not query.new and len((await jurat.queries.execution(base)).agents) == 1):
            return await _chooser(jurat, user, query)
        comparison = await get_comparison(jurat, base, query.other, query.base_agent or None, query.new_agent or None)
    except Refusal as refusal:
        return await _chooser(jurat, user, query, refusal)
    pairs = worst_first(comparison.agents)
    query.pair = min(query.pair, len(pairs) - 1)
    pair = pairs[query.pair]
    query.flip = max(min(query.flip, len(pair.flips) - 1), 0)
    views = []
    if pair.flips:
        flip = pair.flips[query.flip]
        views = [await view_of(jurat, await jurat.queries.run(id), _LIMITS) for id in (flip.base_run, flip.new_run)]
    execution = await jurat.queries.execution(comparison.new)
    reasons = {
        each.run: explain(execution, await jurat.queries.run(each.run)) for each in suspects_to_explain(comparison)
    }
    first = query.flip - query.flip % _ROWS
    listed = [each.scenario for each in comparison.suspects[:_ROWS]]
    listed += [each.scenario for each in pair.flips[first : first + _ROWS]]
    versions = [await jurat.call(agents.select(jurat.log, f"{s.agent}@{s.version}")) for s in (pair.base, pair.new)]
    return user.page(
        "compare.html",
        error,
        comparison=comparison,
        can_confirm=comparison.to_confirm and not execution.published,
        pairs=pairs,
        views=views,
        reasons=reasons,
        query=query,
        is_reversed=(await jurat.queries.execution(base)).ran_at > execution.ran_at,
        scenario_names=await scenario_names(jurat, comparison.new, listed),
        source_diffs=await source_diffs(jurat, user.key, *versions),
    )


async def _chooser(jurat: Jurat, user: User, query: CompareQuery, error: Refusal | None = None) -> Response:
    chosen = query.base or query.new
    experiment = (await jurat.queries.execution(chosen)).experiment if chosen and not error else None
    recent = await jurat.queries.executions(ExecutionQuery(experiment=experiment, limit=100))
    ended = [execution for execution in recent.data if execution.status != "running"]
    return user.page("compare_chooser.html", error, executions=ended, query=query)
