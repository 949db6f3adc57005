"""Scenarios from a document, a table or an agent. The request lasts while the model writes, so nothing is kept."""

import asyncio
from contextlib import suppress

from fastapi import Response
from pydantic import TypeAdapter
from starlette.datastructures import UploadFile

from jurat_api.backend import Backend, Jurat
from jurat_api.routes.definitions import get_experiment
from jurat_api.web.filled import filled, names_in
from jurat_api.web.merging import Fields, Form
from jurat_api.web.pages.editor import editor_key, require_free
from jurat_api.web.visit import Visit, Visitor, page_router
from jurat_commands import drafts, tables
from jurat_domain.authoring.drafting import scenario_of
from jurat_domain.authoring.drafts import MAX_COUNT, MAX_DOCUMENT, DocumentRequest, Drafted, GenerateRequest
from jurat_domain.authoring.tables import TableOptions
from jurat_domain.base import Id
from jurat_domain.keys import Key
from jurat_domain.refusals import NotFound, Refusal, refusing_invalid
from jurat_formats.cases import format_of
from jurat_formats.cases.values import decode_import

router = page_router()

_REVIEWED = 50


@router.get("/import")
async def new_page(visit: Visit) -> Response:
    editor_key(visit)
    return _page(visit, None, None, Form.of({}))


@router.get("/experiments/{id}/import")
async def import_page(jurat: Jurat, visit: Visit, id: Id, scenario: Id | None = None) -> Response:
    editor_key(visit)
    known = await get_experiment(jurat, id)
    return _page(visit, id, scenario_of(known, id, scenario).id if scenario else None, Form.of({}))


@router.post("/import")
async def import_new(jurat: Jurat, visit: Visit) -> Response:
    return await _import(jurat, visit, None, None)


@router.post("/experiments/{id}/import")
async def import_more(jurat: Jurat, visit: Visit, id: Id, scenario: Id | None = None) -> Response:
    return await _import(jurat, visit, id, scenario)


@router.get("/experiments/{id}/generate")
async def generate_page(jurat: Jurat, visit: Visit, id: Id) -> Response:
    editor_key(visit)
    agent = next(iter((await get_experiment(jurat, id)).agents), "")
    return visit.page("importing_generate.html", id=id, form=Form.of({"agent": agent, "count": "9"}), most=MAX_COUNT)


@router.post("/experiments/{id}/generate")
async def generate(jurat: Jurat, visit: Visit, id: Id) -> Response:
    key, form = editor_key(visit), Form.read(await visit.request.form())
    given = {name: form.typed.get(name, "") for name in ("agent", "count", "judge")}
    try:
        request = filled(GenerateRequest, given | {"experiment": id, "default_judge": jurat.settings.judge})
        drafted = await jurat.write(drafts.finish(jurat.log, key, await drafts.from_agent(jurat.log, key, request)))
    except Refusal as refusal:
        return visit.page("importing_generate.html", refusal, id=id, form=form, most=MAX_COUNT)
    return _review(visit, drafted, None)


async def _import(jurat: Backend, visit: Visitor, id: str | None, scenario: str | None) -> Response:
    key, sent = editor_key(visit), await visit.request.form()
    form, file = Form.read(sent), sent.get("file")
    name, content = f"pasted.{form.typed.get('format', 'txt')}", form.typed.get("text", "").encode()
    encoding = None
    try:
        target = id or await _free(jurat, form.typed.get("id", "").strip())
        if isinstance(file, UploadFile) and file.filename:
            if content.strip():
                raise Refusal("There is both a file and pasted text: import one at a time.")
            name, content, encoding = file.filename, await file.read(), form.typed.get("encoding")
        drafted = await _save(jurat, key, target, scenario, _options(form.typed, name, encoding), content)
    except Refusal as refusal:
        return _page(visit, id, scenario, form, refusal)
    return _review(visit, drafted, scenario)


async def _free(jurat: Backend, id: str) -> str:
    with refusing_invalid():
        TypeAdapter(dict[str, Id]).validate_python({"id": id})
    with suppress(NotFound):
        require_free(await get_experiment(jurat, id), id)
    return id


def _options(typed: Fields, name: str, encoding: str | None) -> TableOptions:
    columns = [line for line in typed.get("columns", "").splitlines() if line.strip()]
    given = {"name": name, "judge": typed.get("judge"), "column": columns, "encoding": encoding}
    return filled(TableOptions, given | {"skip_assertion": names_in(typed.get("skip", ""))})


async def _save(
    jurat: Backend, key: Key, id: str, scenario: str | None, options: TableOptions, content: bytes
) -> Drafted:
    if await asyncio.to_thread(format_of, options.name, content, options):
        if scenario:
            raise Refusal(
                f"Evaluations come from a document of up to {MAX_DOCUMENT:,} characters. "
                "A table holds whole scenarios: import it into the experiment."
            )
        return await jurat.write(tables.import_table(jurat.log, key, id, content, options))
    text = decode_import(content, options.encoding)
    with refusing_invalid():
        request = DocumentRequest(
            experiment=id, scenario=scenario, text=text, judge=options.judge, default_judge=jurat.settings.judge
        )
    return await jurat.write(drafts.finish(jurat.log, key, await drafts.from_document(jurat.log, key, request)))


def _page(visit: Visitor, id: str | None, scenario: str | None, form: Form, error: Refusal | None = None) -> Response:
    return visit.page("importing.html", error, id=id, scenario=scenario, form=form, most=MAX_DOCUMENT)


def _review(visit: Visitor, drafted: Drafted, scenario: str | None) -> Response:
    wanted = {scenario} if scenario else set(drafted.added[:_REVIEWED])
    listed = [each for each in drafted.experiment.scenarios if each.id in wanted]
    return visit.page(
        "importing_review.html", id=drafted.experiment.id, drafted=drafted, scenario=scenario, listed=listed
    )
