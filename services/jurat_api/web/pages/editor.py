"""Creates an experiment, and edits its settings."""

from collections.abc import Callable

from fastapi import Response
from pydantic import TypeAdapter

from jurat_api.backend import Jurat, log_timeout
from jurat_api.routes.definitions import get_experiment
from jurat_api.web.auth import User, page_router, redirect
from jurat_api.web.editing import scenario_from, selectors, settings_fields, with_settings
from jurat_api.web.forms import pick
from jurat_api.web.merging import EditConflict, Form
from jurat_commands import agents, experiments
from jurat_domain.base import Id
from jurat_domain.experiment import Experiment
from jurat_domain.refusals import Conflict, NotFound, Refusal, faults_under, refusing_invalid
from jurat_domain.versions import Selector

router = page_router()


def require_editor(user: User) -> None:
    user.key.require("editor", "edit an experiment")


async def read_form(user: User) -> Form:
    require_editor(user)
    return Form.read(await user.request.form())


async def edit(jurat: Jurat, user: User, id: str, change: Callable[[Experiment], Experiment]) -> Experiment:
    """Change an experiment. Skip the wait for the read models, since the editor's pages read the log."""

    def change_existing(known: Experiment | None) -> Experiment:
        if known is None:
            raise NotFound(f"there is no experiment '{id}'")
        return change(known)

    return await jurat.call(experiments.edit(jurat.log, user.key, id, change_existing))


def require_free(known: Experiment | None, experiment_id: str) -> None:
    if known:
        raise Conflict(f"the id '{experiment_id}' is taken: choose another")


@router.get("/new")
async def new_page(user: User) -> Response:
    require_editor(user)
    return user.page("editor_new.html", form=Form({}, pick(user.request.query_params, "agents", "judge")))


@router.post("/new")
async def create(jurat: Jurat, user: User) -> Response:
    form = await read_form(user)
    try:
        first = scenario_from(None, pick(form.typed, "prompt", "expectation"))
        if first.prompt is None:
            raise Refusal.at(["prompt"], "is empty, and an agent cannot be run without one")
        blank = Experiment.model_construct(id=form.typed.get("id", "").strip(), scenarios=[first])
        new = with_settings(blank, form.typed)

        def change(known: Experiment | None) -> Experiment:
            require_free(known, new.id)
            return new

        await _require_agents(jurat, form)
        await jurat.call(experiments.edit(jurat.log, user.key, new.id, change))
    except Refusal as refusal:
        return user.page("editor_new.html", refusal, form=form)
    return redirect(f"/experiments/{new.id}/scenarios/{first.id}?saved=1")


@router.get("/experiments/{id}/edit")
async def settings_page(jurat: Jurat, user: User, id: Id, saved: bool = False) -> Response:
    require_editor(user)
    form = Form.of(settings_fields(await get_experiment(jurat, id)))
    return user.page("editor_settings.html", id=id, form=form, saved=saved)


@router.post("/experiments/{id}/edit")
async def save_settings(jurat: Jurat, user: User, id: Id) -> Response:
    form = await read_form(user)
    try:
        await _require_agents(jurat, form)
        await edit(jurat, user, id, lambda known: with_settings(known, form.merged(settings_fields(known))))
    except Refusal as refusal:
        shown = refusal.form if isinstance(refusal, EditConflict) else form
        return user.page("editor_settings.html", refusal, id=id, form=shown)
    return redirect(f"/experiments/{id}/edit?saved=1")


async def _require_agents(jurat: Jurat, form: Form) -> None:
    """Check only newly added agents, so that an old missing agent does not block other edits."""
    added = [selector for selector in selectors(form.typed) if selector not in selectors(form.base)]
    with faults_under("agents"), refusing_invalid():
        TypeAdapter(list[Selector]).validate_python(added)
    async with log_timeout():
        for selector in added:
            await agents.select(jurat.log, selector)
