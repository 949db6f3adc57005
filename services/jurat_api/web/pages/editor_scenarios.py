"""Adds, edits and deletes one scenario."""

from typing import Any

from fastapi import Response

from jurat_api.backend import Jurat
from jurat_api.routes.definitions import get_experiment
from jurat_api.web.auth import User, page_router, redirect
from jurat_api.web.editing import NEW_ROW, STORED, deleted_scenario, is_blank, scenario_fields, scenario_from
from jurat_api.web.merging import EditConflict, Form, row, rows
from jurat_api.web.pages.editor import edit, read_form, require_editor
from jurat_domain.authoring.drafting import scenario_of
from jurat_domain.authoring.lint import lint_scenario
from jurat_domain.base import Id
from jurat_domain.experiment import Experiment
from jurat_domain.refusals import Conflict, Refusal

router = page_router()


class _Deleted(Conflict):
    """The scenario was deleted while its form was open."""


@router.get("/experiments/{id}/scenarios/{sid}")
async def scenario_page(jurat: Jurat, user: User, id: Id, sid: Id, saved: bool = False) -> Response:
    return await _stored_page(jurat, user, id, sid, saved=saved)


@router.post("/experiments/{id}/scenarios/{sid}")
async def save_scenario(jurat: Jurat, user: User, id: Id, sid: Id) -> Response:
    form = await read_form(user)

    def change(known: Experiment) -> Experiment:
        if (old := known.scenario(sid)) is None:
            raise _Deleted("Someone else deleted this scenario while you were editing. Save to add it again.")
        shared = [each for each in old.evaluations if each.shared]
        return known.replacing(sid, [scenario_from(old, form.merged(scenario_fields(old)), shared=shared)])

    try:
        await edit(jurat, user, id, change)
    except _Deleted as refusal:
        base = {STORED: form.base[STORED]} if STORED in form.base else {}
        return _page(user, id, None, Form(base, form.typed), error=refusal)
    except Refusal as refusal:
        return _page(user, id, sid, refusal.form if isinstance(refusal, EditConflict) else form, error=refusal)
    return redirect(f"/experiments/{id}/scenarios/{sid}?saved=1")


@router.post("/experiments/{id}/scenarios/{sid}/delete")
async def delete_scenario(jurat: Jurat, user: User, id: Id, sid: Id) -> Response:
    form = await read_form(user)

    def change(known: Experiment) -> Experiment:
        if scenario_fields(scenario_of(known, id, sid)) != form.base:
            raise Conflict("Someone else changed this scenario, so it was not deleted. This is their version.")
        if len(known.scenarios) == 1:
            raise Refusal("An experiment needs a scenario: add another before you delete this one.")
        return known.replacing(sid, [])

    try:
        await edit(jurat, user, id, change)
    except Refusal as refusal:
        return await _stored_page(jurat, user, id, sid, error=refusal)
    return redirect(f"/experiments/{id}#scenarios")


@router.get("/experiments/{id}/scenarios")
async def blank_page(jurat: Jurat, user: User, id: Id) -> Response:
    require_editor(user)
    await get_experiment(jurat, id)  # Refuses an experiment that does not exist.
    return _page(user, id, None, Form.of({}))


@router.post("/experiments/{id}/scenarios")
async def add_scenario(jurat: Jurat, user: User, id: Id) -> Response:
    form = await read_form(user)

    def change(known: Experiment) -> Experiment:
        taken = set(known.scenario_ids())
        added = scenario_from(deleted_scenario(form.base), form.typed, taken, known.shared_evaluations())
        return known.replacing(None, [added])

    try:
        saved = await edit(jurat, user, id, change)
    except Refusal as refusal:
        return _page(user, id, None, form, error=refusal)
    return redirect(f"/experiments/{id}/scenarios/{saved.scenarios[-1].id}?saved=1")


async def _stored_page(jurat: Jurat, user: User, id: str, sid: str, **values: Any) -> Response:
    experiment = await get_experiment(jurat, id)
    scenario = scenario_of(experiment, id, sid)
    values |= {"origin": experiment.origin_of(scenario), "shared": [e for e in scenario.evaluations if e.shared]}
    values["lacks_prompt"] = scenario.prompt is None and not experiment.monitor
    unshown = [name for name in ("turns", "user", "workspace") if getattr(scenario, name)]
    form = Form.of(scenario_fields(scenario))
    return _page(user, id, sid, form, hints=lint_scenario(scenario), unshown=unshown, **values)


def _page(user: User, id: str, sid: str | None, form: Form, **values: Any) -> Response:
    evaluations = [name for name in rows(form.typed) if name != NEW_ROW]
    values["is_adding"] = not is_blank(row(form.typed, NEW_ROW))
    return user.page("editor_scenario.html", id=id, sid=sid, form=form, rows=evaluations, **values)
