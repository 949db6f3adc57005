import asyncio
from typing import Annotated, Literal

from fastapi import Form, Path, Query, Response
from fastapi.responses import PlainTextResponse

from jurat_api.backend import Backend, Jurat, log_timeout
from jurat_api.records import record_of
from jurat_api.web.excerpts import Room
from jurat_api.web.run_view import RunView
from jurat_api.web.visit import Visit, page_router, see
from jurat_commands.labels import label_result
from jurat_commands.plans import plan_of
from jurat_domain.base import Id
from jurat_domain.judging.review import LabelRequest
from jurat_domain.pages import RunId
from jurat_domain.plan import split_run_id
from jurat_domain.record import quotable
from jurat_domain.refusals import NotFound
from jurat_domain.run import Run

router = page_router()

_ROOM = Room(steps=200, characters=200_000)
_PLAIN = 500_000


async def view_of(jurat: Backend, run: Run, room: Room, first: int = 0) -> RunView:
    async with log_timeout():
        record, plan = await record_of(jurat.log, run.run_id), await plan_of(jurat.log, run.execution)
    scenario = plan.slot(split_run_id(run.run_id)[1]).scenario
    return await asyncio.to_thread(RunView.of, run, scenario, record, room, first)


@router.get("/runs/{id}")
async def run_page(jurat: Jurat, visit: Visit, id: RunId, step: Annotated[int, Query(ge=1)] = 1) -> Response:
    run = await jurat.queries.run(id)
    view, execution = await view_of(jurat, run, _ROOM, step - 1), await jurat.queries.execution(run.execution)
    return visit.page("run.html", view=view, execution=execution, step=step)


@router.get("/runs/{id}/steps/{step}")
async def step_text(
    jurat: Jurat, id: RunId, step: Annotated[int, Path(ge=1)], start: Annotated[int | None, Query(ge=0)] = None
) -> Response:
    """What is too long for a browser to lay out is a download. With `start`, a stretch that it can show."""
    if step > len(record := await record_of(jurat.log, id)):
        raise NotFound(f"the run '{id}' has no step {step}")
    text = quotable(record[step - 1])
    if start is not None:
        rest = len(text) - start - _PLAIN
        text = text[start : start + _PLAIN] + f"\n\n[{rest:,} more characters: ?start={start + _PLAIN}]" * (rest > 0)
    saved = start is None and len(text) > _PLAIN
    headers = {"Content-Disposition": f'attachment; filename="{id}-step-{step}.txt"'} if saved else {}
    return PlainTextResponse(text.encode(errors="replace"), headers=headers)


@router.post("/runs/{id}/evaluations/{evaluation}/label")
async def label(
    jurat: Jurat,
    visit: Visit,
    id: RunId,
    evaluation: Id,
    label: Annotated[Literal["right", "wrong", "clear"], Form()],
    step: Annotated[int, Form(ge=1)] = 1,
) -> Response:
    request = None if label == "clear" else LabelRequest(right=label == "right")
    result = await jurat.write(label_result(jurat.log, visit.key, id, evaluation, request))
    return see(f"/runs/{id}?step={step}#result-{id}-{result.position}")
