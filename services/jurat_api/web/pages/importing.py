"""Imports scenarios from a document or a table, or generates them for an agent."""

import asyncio
from contextlib import suppress
from urllib.parse import urlencode

from fastapi import Response
from pydantic import TypeAdapter

from jurat_api.backend import Jurat
from jurat_api.routes import drafts
from jurat_api.routes.definitions import get_experiment
from jurat_api.web.auth import User, page_router, redirect
from jurat_api.web.forms import parse_form, pick, split_names, validate
from jurat_api.web.kept_files import Upload, upload_in
from jurat_api.web.merging import Fields, Form
from jurat_api.web.pages.editor import read_form, require_editor, require_free
from jurat_commands import tables
from jurat_commands.undoing import undo_import
from jurat_domain.authoring.drafting import scenario_of
from jurat_domain.authoring.drafts import MAX_COUNT, MAX_DOCUMENT, DocumentRequest, Drafted, GenerateRequest
from jurat_domain.authoring.tables import TableOptions
from jurat_domain.base import Id, Model
from jurat_domain.pages import ExecutionQuery
from jurat_domain.refusals import NotFound, Refusal, refusing_invalid
from jurat_formats.cases import format_of, pasted
from jurat_formats.cases.unreadable import why_unreadable
from jurat_formats.cases.values import decode_import
from jurat_formats.places import errors_at

router = page_router()

_MAX_LISTED = 50
_CHOSEN_FORMATS = ("md", "csv", "json", "jsonl", "yaml")
_FORMATS = {
    "csv": "a table in CSV",
    "tsv": "a table with tabs between its cells",
    "xlsx": "an Excel workbook",
    "json": "JSON",
    "jsonl": "JSON Lines",
    "yaml": "YAML",
    "promptfoo": "promptfoo's tests",
    "deepeval": "DeepEval's cases",
    "pydantic-evals": "a dataset of Pydantic Evals",
    "openai-evals": "samples of OpenAI Evals",
}


class Undo(Model):
    revision: int
    scenario: Id | None = None


@router.get("/import")
async def new_page(user: User) -> Response:
    require_editor(user)
    return _page(user, None, None, Form.of({}))


@router.get("/experiments/{id}/import")
async def import_page(jurat: Jurat, user: User, id: Id, scenario: Id | None = None) -> Response:
    require_editor(user)
    known = await get_experiment(jurat, id)
    return _page(user, id, scenario_of(known, id, scenario).id if scenario else None, Form.of({}))


@router.post("/import")
async def import_new(jurat: Jurat, user: User) -> Response:
    return await _import(jurat, user, None, None)


@router.post("/experiments/{id}/import")
async def import_more(jurat: Jurat, user: User, id: Id, scenario: Id | None = None) -> Response:
    require_editor(user)
    await get_experiment(jurat, id)  # Refuses an experiment that does not exist, which the import would create.
    return await _import(jurat, user, id, scenario)


@router.get("/experiments/{id}/generate")
async def generate_page(jurat: Jurat, user: User, id: Id) -> Response:
    require_editor(user)
    agent = next(iter((await get_experiment(jurat, id)).agents), "")
    return user.page("importing_generate.html", id=id, form=Form.of({"agent": agent, "count": "9"}), most=MAX_COUNT)


@router.post("/experiments/{id}/generate")
async def generate(jurat: Jurat, user: User, id: Id) -> Response:
    form = await read_form(user)
    await get_experiment(jurat, id)  # Refuses an experiment that does not exist.
    try:
        request = parse_form(GenerateRequest, pick(form.typed, "agent", "count", "judge") | {"experiment": id})
        drafted = await drafts.generate(jurat, user.key, request)
    except Refusal as refusal:
        return user.page("importing_generate.html", refusal, id=id, form=form, most=MAX_COUNT)
    return _review(user, drafted, None, f"A model wrote them from the definition of {request.agent}.")


@router.post("/experiments/{id}/undo")
async def undo(jurat: Jurat, user: User, id: Id) -> Response:
    form = await read_form(user)
    await get_experiment(jurat, id)  # Refuses an experiment that does not exist.
    asked = parse_form(Undo, pick(form.typed, "revision", "scenario"))
    await jurat.catch_up()
    has_run = bool((await jurat.queries.executions(ExecutionQuery(experiment=id, limit=1))).data)
    remains = await jurat.write(undo_import(jurat.log, user.key, id, asked.revision, has_run))
    query = urlencode({"undone": 1} | ({"scenario": asked.scenario} if asked.scenario else {}))
    return redirect(f"/experiments/{id}/import?{query}" if remains else f"/import?{query}")


async def _import(jurat: Jurat, user: User, id: str | None, scenario: str | None) -> Response:
    form = await read_form(user)
    file = None
    try:
        file = await upload_in(await user.request.form())
        text = form.typed.get("text", "")
        target = id or await _unused_id(jurat, form.typed.get("id", "").strip())
        if file and text.strip():
            raise Refusal("There is both a file and pasted text: import one at a time.")
        if not file and not text.strip():
            raise Refusal("There is nothing to import: paste some text, or choose a file.")
        options = _options(form.typed, file)
        drafted = await _save(jurat, user, target, scenario, options, file.content if file else text.encode())
    except Refusal as refusal:
        kept = file if file and file.can_be_kept and not why_unreadable(*file) else None
        return _page(user, id, scenario, form, refusal, kept=kept)
    read_as = _FORMATS.get(drafted.format, drafted.format) if drafted.format else "a document, by a model"
    return _review(user, drafted, scenario, f"{file.name if file else 'The pasted text'} was read as {read_as}.")


async def _unused_id(jurat: Jurat, id: str) -> str:
    with refusing_invalid():
        TypeAdapter(dict[str, Id]).validate_python({"id": id})
    with suppress(NotFound):
        require_free(await get_experiment(jurat, id), id)
    return id


def _options(typed: Fields, file: Upload | None) -> TableOptions:
    name = file.name if file else pasted.NAME
    if typed.get("format") in _CHOSEN_FORMATS:
        name = f"{name.rpartition('.')[0] or name}.{typed['format']}"  # The extension gives the format.
    columns = [line for line in typed.get("columns", "").splitlines() if line.strip()]
    given = {"name": name, "judge": typed.get("judge"), "column": columns}
    given |= {"encoding": typed.get("encoding") if file else None, "skip_assertion": split_names(typed.get("skip", ""))}
    return parse_form(TableOptions, given)


async def _save(jurat: Jurat, user: User, id: str, scenario: str | None, options: TableOptions, data: bytes) -> Drafted:
    with errors_at(options.name):
        is_table = await asyncio.to_thread(format_of, options.name, data, options)
        text = "" if is_table else decode_import(data, options.encoding)
    if is_table:
        if scenario:
            raise Refusal(
                f"Evaluations come from a document of up to {MAX_DOCUMENT:,} characters. "
                "A table holds whole scenarios: import it into the experiment."
            )
        # Skip the wait for the read models, which hash every new scenario. The review does not read them.
        return await jurat.call(tables.import_table(jurat.log, user.key, id, data, options))
    request = validate(DocumentRequest, {"experiment": id, "scenario": scenario, "text": text, "judge": options.judge})
    return await drafts.import_document(jurat, user.key, request)


def _page(
    user: User,
    id: str | None,
    scenario: str | None,
    form: Form,
    error: Refusal | None = None,
    kept: Upload | None = None,
) -> Response:
    undone = not error and "undone" in user.request.query_params
    return user.page(
        "importing.html", error, id=id, scenario=scenario, form=form, kept=kept, undone=undone, most=MAX_DOCUMENT
    )


def _review(user: User, drafted: Drafted, scenario: str | None, source: str) -> Response:
    experiment = drafted.experiment
    listed = experiment.only([scenario] if scenario else drafted.added[:_MAX_LISTED]).scenarios
    return user.page(
        "importing_review.html", id=experiment.id, drafted=drafted, scenario=scenario, listed=listed, source=source
    )
