"""Imports scenarios from a document or a table, or generates them for an agent."""

import asyncio
from contextlib import suppress

from fastapi import Response
from pydantic import TypeAdapter
from starlette.datastructures import UploadFile

from jurat_api.backend import Jurat
from jurat_api.routes import drafts
from jurat_api.routes.definitions import get_experiment
from jurat_api.web.auth import User, page_router
from jurat_api.web.forms import parse_form, pick, split_names, validate
from jurat_api.web.merging import Fields, Form
from jurat_api.web.pages.editor import read_form, require_editor, require_free
from jurat_commands import tables
from jurat_domain.authoring.drafting import scenario_of
from jurat_domain.authoring.drafts import MAX_COUNT, MAX_DOCUMENT, DocumentRequest, Drafted, GenerateRequest
from jurat_domain.authoring.tables import TableOptions
from jurat_domain.base import Id
from jurat_domain.refusals import NotFound, Refusal, refusing_invalid
from jurat_formats.cases import format_of
from jurat_formats.cases.values import decode_import

router = page_router()

_MAX_LISTED = 50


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
    return _review(user, drafted, None)


async def _import(jurat: Jurat, user: User, id: str | None, scenario: str | None) -> Response:
    form = await read_form(user)
    file = (await user.request.form()).get("file")
    name = f"pasted.{form.typed.get('format', 'txt')}"
    content = form.typed.get("text", "").encode()
    encoding = None
    try:
        target = id or await _unused_id(jurat, form.typed.get("id", "").strip())
        if isinstance(file, UploadFile) and file.filename:
            if content.strip():
                raise Refusal("There is both a file and pasted text: import one at a time.")
            name, content, encoding = file.filename, await file.read(), form.typed.get("encoding")
        drafted = await _save(jurat, user, target, scenario, _options(form.typed, name, encoding), content)
    except Refusal as refusal:
        return _page(user, id, scenario, form, refusal)
    return _review(user, drafted, scenario)


async def _unused_id(jurat: Jurat, id: str) -> str:
    with refusing_invalid():
        TypeAdapter(dict[str, Id]).validate_python({"id": id})
    with suppress(NotFound):
        require_free(await get_experiment(jurat, id), id)
    return id


def _options(typed: Fields, name: str, encoding: str | None) -> TableOptions:
    columns = [line for line in typed.get("columns", "").splitlines() if line.strip()]
    given = {"name": name, "judge": typed.get("judge"), "column": columns, "encoding": encoding}
    return parse_form(TableOptions, given | {"skip_assertion": split_names(typed.get("skip", ""))})


async def _save(jurat: Jurat, user: User, id: str, scenario: str | None, options: TableOptions, data: bytes) -> Drafted:
    if await asyncio.to_thread(format_of, options.name, data, options):
        if scenario:
            raise Refusal(
                f"Evaluations come from a document of up to {MAX_DOCUMENT:,} characters. "
                "A table holds whole scenarios: import it into the experiment."
            )
        return await jurat.write(tables.import_table(jurat.log, user.key, id, data, options))
    text = decode_import(data, options.encoding)
    request = validate(DocumentRequest, {"experiment": id, "scenario": scenario, "text": text, "judge": options.judge})
    return await drafts.import_document(jurat, user.key, request)


def _page(user: User, id: str | None, scenario: str | None, form: Form, error: Refusal | None = None) -> Response:
    return user.page("importing.html", error, id=id, scenario=scenario, form=form, most=MAX_DOCUMENT)


def _review(user: User, drafted: Drafted, scenario: str | None) -> Response:
    experiment = drafted.experiment
    wanted = {scenario} if scenario else set(drafted.added[:_MAX_LISTED])
    listed = [each for each in experiment.scenarios if each.id in wanted]
    return user.page("importing_review.html", id=experiment.id, drafted=drafted, scenario=scenario, listed=listed)
