"""Making an experiment, and changing its settings."""

from collections.abc import Callable

from fastapi import Response
from pydantic import TypeAdapter, ValidationError

from jurat_api.backend import Backend, Jurat, log_timeout
from jurat_api.routes.definitions import get_experiment
from jurat_api.web.editing import scenario_from, selectors, settings_fields, with_settings
from jurat_api.web.merging import Clash, Form
from jurat_api.web.visit import Visit, Visitor, page_router, see
from jurat_commands import agents, experiments
from jurat_domain.base import Id
from jurat_domain.experiment import Experiment
from jurat_domain.keys import Key
from jurat_domain.refusals import Conflict, NotFound, Refusal
from jurat_domain.versions import Selector

router = page_router()


def editor_key(visit: Visitor) -> Key:
    visit.key.require("editor", "edit an experiment")
    return visit.key


async def edit(jurat: Backend, key: Key, id: str, change: Callable[[Experiment | None], Experiment]) -> Experiment:
    """It does not wait for the read models: the editor's pages read the log."""
    async with log_timeout():
        return await experiments.edit(jurat.log, key, id, change)


def existing(known: Experiment | None, experiment_id: str) -> Experiment:
    if known is None:
        raise NotFound(f"there is no experiment '{experiment_id}'")
    return known


def require_free(known: Experiment | None, experiment_id: str) -> None:
    if known:
        raise Conflict(f"the id '{experiment_id}' is taken: choose another")


@router.get("/new")
async def new_page(visit: Visit) -> Response:
    editor_key(visit)
    return visit.page("editor_new.html", form=Form.of({}))


@router.post("/new")
async def create(jurat: Jurat, visit: Visit) -> Response:
    key, form = editor_key(visit), Form.read(await visit.request.form())
    try:
        first = scenario_from(None, {name: form.typed.get(name, "") for name in ("prompt", "expectation")})
        new = with_settings(
            Experiment.model_construct(id=form.typed.get("id", "").strip(), scenarios=[first]), form.typed
        )

        def change(known: Experiment | None) -> Experiment:
            require_free(known, new.id)
            return new

        await _require_agents(jurat, form)
        await edit(jurat, key, new.id, change)
    except Refusal as refusal:
        return visit.page("editor_new.html", refusal, form=form)
    return see(f"/experiments/{new.id}/scenarios/{first.id}?saved=1")


@router.get("/experiments/{id}/edit")
async def settings_page(jurat: Jurat, visit: Visit, id: Id, saved: bool = False) -> Response:
    editor_key(visit)
    form = Form.of(settings_fields(await get_experiment(jurat, id)))
    return visit.page("editor_settings.html", id=id, form=form, saved=saved)


@router.post("/experiments/{id}/edit")
async def save_settings(jurat: Jurat, visit: Visit, id: Id) -> Response:
    key, form = editor_key(visit), Form.read(await visit.request.form())

    def change(known: Experiment | None) -> Experiment:
        known = existing(known, id)
        return with_settings(known, form.merged(settings_fields(known)))

    try:
        await _require_agents(jurat, form)
        await edit(jurat, key, id, change)
    except Refusal as refusal:
        shown = refusal.form if isinstance(refusal, Clash) else form
        return visit.page("editor_settings.html", refusal, id=id, form=shown, saved=False)
    return see(f"/experiments/{id}/edit?saved=1")


async def _require_agents(jurat: Backend, form: Form) -> None:
    """Those that were there already do not stand in the way of another change."""
    added = [selector for selector in selectors(form.typed) if selector not in selectors(form.base)]
    try:
        TypeAdapter(list[Selector]).validate_python(added)
    except ValidationError as error:
        raise Refusal.of(error.errors()).under("agents") from None
    async with log_timeout():
        for selector in added:
            await agents.select(jurat.log, selector)
