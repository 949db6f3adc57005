"""Picks the reader for a JSON or YAML document, or for a list of rows, by its keys."""

import re
from typing import Any, get_args

from jurat_domain.authoring.tables import Role
from jurat_domain.refusals import Refusal
from jurat_formats.cases import cells, columns, deepeval, promptfoo, pydantic_evals
from jurat_formats.cases.drafts import Drafts
from jurat_formats.cases.names import plain
from jurat_formats.cases.rows import Rows
from jurat_formats.cases.values import Fields, NoEquivalent, Records, json_lines, mapping, require_within_limit
from jurat_formats.documents import parse_document

_LABELLED_RUN_KEYS = {"messages", "criterion", "label"}
_LISTS = ("cases", "tests", "test_cases", "testCases", "goldens", "examples", "samples", "data", "rows", "items")
_JSONL_START = re.compile(r"\s*\{[^\n]*\}[ \t]*\n\s*\{")


def read_document(text: str, drafts: Drafts) -> None:
    document = parse(text, drafts)
    if isinstance(document, dict) and pydantic_evals.recognises(document):
        drafts.format = "pydantic-evals"
        pydantic_evals.read(document, drafts)
    elif isinstance(document, dict) and promptfoo.is_config(document):
        drafts.format = "promptfoo"
        promptfoo.read(document, drafts)
    else:
        read(listed_in(document, drafts), drafts)


def parse(text: str, drafts: Drafts) -> Any:
    """Parse a document. JSONL gives its records."""
    if drafts.format != "yaml":
        is_jsonl = _JSONL_START.match(text) or (drafts.format == "jsonl" and not re.match(r"\s*(\[|\{\s*\n)", text))
        drafts.format = "jsonl" if is_jsonl else "json"
    return json_lines(text) if drafts.format == "jsonl" else parse_document(text, drafts.format == "json")


def listed_in(document: Any, drafts: Drafts) -> Records:
    if drafts.format == "jsonl":
        return list(document)
    if isinstance(document, dict):
        key = next((key for key in _LISTS if isinstance(document.get(key), list)), None)
        if key:
            drafts.note_unused("Setting", document, (key,))
        document = document[key] if key else [document]
    if not isinstance(document, list):
        raise Refusal("should hold a list of cases")
    return [(f"case {n}", record) for n, record in enumerate(document, 1)]


def read(records: Records, drafts: Drafts) -> None:
    require_within_limit(len(records))
    rows = [mapping(record, place) for place, record in records]
    keys = tuple({key: None for row in rows for key in row})
    if set(map(plain, keys)) >= _LABELLED_RUN_KEYS:
        raise Refusal("holds labelled runs, not test cases: measure a judge on them with `jurat calibrate`")
    if promptfoo.recognises(keys):
        drafts.format = "promptfoo"
        promptfoo.read_tests(records, drafts)
        return
    drafts.accepted_roles = get_args(Role)
    defaults: dict[str, Role] = {}
    if deepeval.recognises(keys):
        drafts.format, defaults = "deepeval", deepeval.default_roles(keys)
    elif {"input", "ideal"} <= set(keys):
        drafts.format = "openai-evals"
    if drafts.has_cells:
        for (place, _), row in zip(records, rows, strict=True):
            _blank_null_cells(row, place, drafts)
    reader = Rows(rows, columns.assign(rows, keys, defaults, drafts), drafts)
    for (place, _), row in zip(records, rows, strict=True):
        draft = drafts.new(place)
        try:
            reader.read(row, draft)
        except NoEquivalent as reason:
            draft.leave_out(str(reason))
        except (ValueError, Refusal) as error:
            raise Refusal(f"{place}: {error}") from None


def _blank_null_cells(row: Fields, place: str, drafts: Drafts) -> None:
    for key, cell in row.items():
        if cell in cells.NULLS:
            row[key] = ""
            drafts.note(f"'{cell}' in column '{key}', read as an empty cell", place)
