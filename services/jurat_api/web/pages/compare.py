from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import Query, Response
from pydantic import BaseModel, Field

from jurat_api.backend import Backend, Jurat
from jurat_api.routes.comparisons import get_comparison
from jurat_api.web.excerpts import Room
from jurat_api.web.pages.run import view_of
from jurat_api.web.run_view import RunView
from jurat_api.web.visit import Visit, Visitor, page_router
from jurat_domain.pages import ExecutionId, ExecutionQuery
from jurat_domain.refusals import Refusal

router = page_router()

_ROOM = Room(steps=40, characters=40_000)


class Asked(BaseModel):
    base: ExecutionId | Literal[""] = ""
    new: ExecutionId | Literal[""] = ""
    base_agent: str = ""
    new_agent: str = ""
    pair: int = Field(0, ge=0)
    flip: int = Field(0, ge=0)


@router.get("/compare")
async def compare_page(jurat: Jurat, visit: Visit, asked: Annotated[Asked, Query()]) -> Response:
    base, new = asked.base, asked.new if asked.new and asked.new != asked.base else None
    try:
        if not base or (not asked.new and len((await jurat.queries.execution(base)).agents) == 1):
            return await _chooser(jurat, visit, asked)
        comparison = await get_comparison(jurat, base, new, asked.base_agent or None, asked.new_agent or None)
    except Refusal as refusal:
        return await _chooser(jurat, visit, asked, refusal)
    pairs = sorted(comparison.agents, key=lambda pair: (pair.outcome != "regressed", pair.difference or 0))
    asked.pair = min(asked.pair, len(pairs) - 1)
    pair = pairs[asked.pair]
    asked.flip = max(min(asked.flip, len(pair.flips) - 1), 0)
    views: Sequence[RunView] = ()
    if pair.flips:
        flip = pair.flips[asked.flip]
        views = [await view_of(jurat, await jurat.queries.run(id), _ROOM) for id in (flip.base_run, flip.new_run)]
    query = asked.model_dump(exclude={"flip"}, exclude_defaults=True)
    return visit.page("compare.html", comparison=comparison, pairs=pairs, views=views, asked=asked, query=query)


async def _chooser(jurat: Backend, visit: Visitor, asked: Asked, error: Refusal | None = None) -> Response:
    known = None if error else asked.base or asked.new
    experiment = (await jurat.queries.execution(known)).experiment if known else None
    recent = await jurat.queries.executions(ExecutionQuery(experiment=experiment, limit=100))
    ended = [execution for execution in recent.data if execution.status != "running"]
    return visit.page("compare_chooser.html", error, executions=ended, asked=asked)
