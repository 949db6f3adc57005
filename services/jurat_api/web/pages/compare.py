from collections.abc import Sequence
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import Form, Query, Response
from pydantic import BaseModel, Field

from jurat_api.backend import Backend, Jurat
from jurat_api.routes.comparisons import confirm, get_comparison
from jurat_api.web.excerpts import Room
from jurat_api.web.filled import filled
from jurat_api.web.pages.run import view_of
from jurat_api.web.run_view import RunView
from jurat_api.web.visit import Visit, Visitor, page_router, see
from jurat_domain.comparing.comparison import worst_first
from jurat_domain.confirming import ConfirmRequest
from jurat_domain.pages import ExecutionId, ExecutionQuery
from jurat_domain.refusals import Refusal
from jurat_formats.failures import explain
from jurat_formats.findings import to_explain

router = page_router()

_ROOM = Room(steps=40, characters=40_000)


class Asked(BaseModel):
    base: ExecutionId | Literal[""] = ""
    new: ExecutionId | Literal[""] = ""
    base_agent: str = ""
    new_agent: str = ""
    pair: int = Field(0, ge=0)
    flip: int = Field(0, ge=0)

    @property
    def other(self) -> str | None:
        """The new execution, unless the agents of the base are compared."""
        return self.new if self.new and self.new != self.base else None


@router.get("/compare")
async def compare_page(jurat: Jurat, visit: Visit, asked: Annotated[Asked, Query()]) -> Response:
    return await _show(jurat, visit, asked)


@router.post("/compare/confirm")
async def confirm_suspects(jurat: Jurat, visit: Visit, asked: Annotated[Asked, Form()]) -> Response:
    visit.key.require("editor", "confirm an execution")
    sides = {"base": asked.base if asked.other else "", "base_agent": asked.base_agent, "new_agent": asked.new_agent}
    try:
        await confirm(jurat, visit.key, asked.other or asked.base, filled(ConfirmRequest, sides))
    except Refusal as refusal:
        return await _show(jurat, visit, asked, refusal)
    return see(f"/compare?{urlencode(asked.model_dump(exclude_defaults=True))}")


async def _show(jurat: Backend, visit: Visitor, asked: Asked, error: Refusal | None = None) -> Response:
    base = asked.base
    try:
        if not base or (not asked.new and len((await jurat.queries.execution(base)).agents) == 1):
            return await _chooser(jurat, visit, asked)
        comparison = await get_comparison(jurat, base, asked.other, asked.base_agent or None, asked.new_agent or None)
    except Refusal as refusal:
        return await _chooser(jurat, visit, asked, refusal)
    pairs = worst_first(comparison.agents)
    asked.pair = min(asked.pair, len(pairs) - 1)
    pair = pairs[asked.pair]
    asked.flip = max(min(asked.flip, len(pair.flips) - 1), 0)
    views: Sequence[RunView] = ()
    if pair.flips:
        flip = pair.flips[asked.flip]
        views = [await view_of(jurat, await jurat.queries.run(id), _ROOM) for id in (flip.base_run, flip.new_run)]
    execution = await jurat.queries.execution(comparison.new)
    reasons = {each.run: explain(execution, await jurat.queries.run(each.run)) for each in to_explain(comparison)}
    query = asked.model_dump(exclude={"flip"}, exclude_defaults=True)
    return visit.page(
        "compare.html",
        error,
        comparison=comparison,
        pairs=pairs,
        views=views,
        reasons=reasons,
        asked=asked,
        query=query,
    )


async def _chooser(jurat: Backend, visit: Visitor, asked: Asked, error: Refusal | None = None) -> Response:
    known = None if error else asked.base or asked.new
    experiment = (await jurat.queries.execution(known)).experiment if known else None
    recent = await jurat.queries.executions(ExecutionQuery(experiment=experiment, limit=100))
    ended = [execution for execution in recent.data if execution.status != "running"]
    return visit.page("compare_chooser.html", error, executions=ended, asked=asked)
