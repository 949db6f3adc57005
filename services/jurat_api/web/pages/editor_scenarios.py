"""Adding, changing and deleting one scenario."""

from collections.abc import Sequence

from fastapi import Response

from jurat_api.backend import Jurat
from jurat_api.routes.definitions import get_experiment
from jurat_api.web.editing import NEW_ROW, scenario_fields, scenario_from
from jurat_api.web.merging import Clash, Form, rows
from jurat_api.web.pages.editor import edit, editor_key, existing
from jurat_api.web.visit import Visit, Visitor, page_router, see
from jurat_domain.authoring.drafting import scenario_of
from jurat_domain.authoring.lint import lint_scenario
from jurat_domain.base import Id
from jurat_domain.experiment import Experiment, Scenario
from jurat_domain.refusals import Conflict, Refusal

router = page_router()


class _Deleted(Conflict):
    pass


@router.get("/experiments/{id}/scenarios/{sid}")
async def scenario_page(jurat: Jurat, visit: Visit, id: Id, sid: Id, saved: bool = False) -> Response:
    scenario = scenario_of(await get_experiment(jurat, id), id, sid)
    return _page(visit, id, sid, Form.of(scenario_fields(scenario)), scenario, saved=saved)


@router.post("/experiments/{id}/scenarios/{sid}")
async def save_scenario(jurat: Jurat, visit: Visit, id: Id, sid: Id) -> Response:
    key, form = editor_key(visit), Form.read(await visit.request.form())

    def change(known: Experiment | None) -> Experiment:
        known = existing(known, id)
        if (old := known.scenario(sid)) is None:
            raise _Deleted("Someone else deleted this scenario while you were editing. Save to add yours as a new one.")
        new = scenario_from(old, form.merged(scenario_fields(old)))
        return _with(known, [new if each is old else each for each in known.scenarios])

    try:
        await edit(jurat, key, id, change)
    except _Deleted as refusal:
        return _page(visit, id, None, Form({}, form.typed), error=refusal)
    except Refusal as refusal:
        return _page(visit, id, sid, refusal.form if isinstance(refusal, Clash) else form, error=refusal)
    return see(f"/experiments/{id}/scenarios/{sid}?saved=1")


@router.post("/experiments/{id}/scenarios/{sid}/delete")
async def delete_scenario(jurat: Jurat, visit: Visit, id: Id, sid: Id) -> Response:
    key, form = editor_key(visit), Form.read(await visit.request.form())

    def change(known: Experiment | None) -> Experiment:
        old = scenario_of(known := existing(known, id), id, sid)
        if scenario_fields(old) != form.base:
            raise Conflict("Someone else changed this scenario, so it was not deleted. This is their version.")
        if len(known.scenarios) == 1:
            raise Refusal("An experiment needs a scenario: add another before you delete this one.")
        return _with(known, [each for each in known.scenarios if each is not old])

    try:
        await edit(jurat, key, id, change)
    except Refusal as refusal:
        scenario = scenario_of(await get_experiment(jurat, id), id, sid)
        return _page(visit, id, sid, Form.of(scenario_fields(scenario)), scenario, error=refusal)
    return see(f"/experiments/{id}#scenarios")


@router.get("/experiments/{id}/scenarios")
async def blank_page(jurat: Jurat, visit: Visit, id: Id) -> Response:
    editor_key(visit)
    await get_experiment(jurat, id)
    return _page(visit, id, None, Form.of({}))


@router.post("/experiments/{id}/scenarios")
async def add_scenario(jurat: Jurat, visit: Visit, id: Id) -> Response:
    key, form = editor_key(visit), Form.read(await visit.request.form())

    def change(known: Experiment | None) -> Experiment:
        known = existing(known, id)
        return _with(known, [*known.scenarios, scenario_from(None, form.typed, {s.id for s in known.scenarios})])

    try:
        saved = await edit(jurat, key, id, change)
    except Refusal as refusal:
        return _page(visit, id, None, form, error=refusal)
    return see(f"/experiments/{id}/scenarios/{saved.scenarios[-1].id}?saved=1")


def _with(known: Experiment, scenarios: Sequence[Scenario]) -> Experiment:
    return known.model_copy(update={"scenarios": scenarios})


def _page(
    visit: Visitor,
    id: str,
    sid: str | None,
    form: Form,
    scenario: Scenario | None = None,
    error: Refusal | None = None,
    saved: bool = False,
) -> Response:
    return visit.page(
        "editor_scenario.html",
        error,
        id=id,
        sid=sid,
        form=form,
        rows=[name for name in rows(form.typed) if name != NEW_ROW],
        hints=lint_scenario(scenario) if scenario else [],
        unshown=[name for name in ("turns", "user", "workspace") if getattr(scenario, name, None)],
        saved=saved,
    )
