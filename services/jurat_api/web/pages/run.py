"""Shows a run, labels its results, and promotes it."""

import asyncio
from typing import Annotated, Literal

from fastapi import Form, Path, Query, Response
from fastapi.responses import PlainTextResponse

from jurat_api.backend import Jurat
from jurat_api.routes.promotions import promote_run
from jurat_api.routes.runs import record_of
from jurat_api.web.auth import User, page_router, redirect
from jurat_api.web.excerpts import Limits
from jurat_api.web.forms import parse_form
from jurat_api.web.run_view import RunView
from jurat_commands.labels import label_result
from jurat_commands.plans import plan_of
from jurat_domain.authoring.promotions import PromoteRequest
from jurat_domain.base import Id
from jurat_domain.judging.review import LabelRequest
from jurat_domain.pages import RunId
from jurat_domain.plan import split_run_id
from jurat_domain.record import quotable
from jurat_domain.refusals import NotFound
from jurat_domain.run import Run
from jurat_views.relatives import not_deleted

router = page_router()

_LIMITS = Limits(steps=200, characters=200_000)
_MAX_INLINE = 500_000


async def view_of(jurat: Jurat, run: Run, limits: Limits, first: int = 0) -> RunView:
    record = await record_of(jurat.log, run.run_id)
    plan = await jurat.call(plan_of(jurat.log, run.execution))
    scenario = plan.slot(split_run_id(run.run_id)[1]).scenario
    return await asyncio.to_thread(RunView.of, run, scenario, record, limits, first)


@router.get("/runs/{id}")
async def run_page(jurat: Jurat, user: User, id: RunId, step: Annotated[int, Query(ge=1)] = 1) -> Response:
    run = await jurat.queries.run(id)
    view = await view_of(jurat, run, _LIMITS, step - 1)
    execution = await jurat.queries.execution(run.execution)
    kept = await not_deleted(jurat.queries, [execution.parent])
    return user.page("run.html", view=view, execution=execution, step=step, has_parent=bool(kept))


@router.get("/runs/{id}/steps/{step}")
async def step_text(
    jurat: Jurat, id: RunId, step: Annotated[int, Path(ge=1)], start: Annotated[int | None, Query(ge=0)] = None
) -> Response:
    """Serve a step as text. A long one is a download, unless `start` asks for a part of it."""
    record = await record_of(jurat.log, id)
    if step > len(record):
        raise NotFound(f"the run '{id}' has no step {step}")
    text = quotable(record[step - 1])
    headers = {}
    if start is not None:
        end = start + _MAX_INLINE
        more = f"\n\n[{len(text) - end:,} more characters: ?start={end}]" if len(text) > end else ""
        text = text[start:end] + more
    elif len(text) > _MAX_INLINE:
        headers["Content-Disposition"] = f'attachment; filename="{id}-step-{step}.txt"'
    return PlainTextResponse(text.encode(errors="replace"), headers=headers)


@router.post("/runs/{id}/evaluations/{evaluation}/label")
async def label(
    jurat: Jurat,
    user: User,
    id: RunId,
    evaluation: Id,
    label: Annotated[Literal["right", "wrong", "clear"], Form()],
    step: Annotated[int, Form(ge=1)] = 1,
    note: Annotated[str, Form()] = "",
    shown_note: Annotated[str, Form()] = "",
) -> Response:
    """Label a result. A note that the user did not edit stays as it is stored, even if that is newer than the page."""
    note, shown_note = (text.replace("\r\n", "\n").strip() for text in (note, shown_note))
    request = None if label == "clear" else parse_form(LabelRequest, {"right": label == "right", "note": note})
    result = await jurat.write(label_result(jurat.log, user.key, id, evaluation, request, keep_note=note == shown_note))
    return redirect(f"/runs/{id}?step={step}#result-{id}-{result.position}")


@router.post("/runs/{id}/promote")
async def promote(jurat: Jurat, user: User, id: RunId, experiment: Annotated[Id, Form()]) -> Response:
    promoted = await promote_run(jurat, user.key, id, PromoteRequest(experiment=experiment))
    return user.page("run_promoted.html", run=id, promoted=promoted)
