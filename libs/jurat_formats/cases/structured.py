"""JSON, JSON Lines and YAML."""

import re

from jurat_domain.refusals import Refusal
from jurat_formats.cases import promptfoo, pydantic_evals, records
from jurat_formats.cases.drafts import Drafts
from jurat_formats.cases.promptfoo.files import Files
from jurat_formats.cases.values import json_lines
from jurat_formats.documents import parse_document

_LISTS = ("cases", "tests", "test_cases", "testCases", "goldens", "examples", "samples", "data", "rows", "items")
_LINES = re.compile(r"\s*\{[^\n]*\}[ \t]*\n\s*\{")


def read(text: str, drafts: Drafts, files: Files) -> None:
    if drafts.format != "yaml":
        one_a_line = _LINES.match(text) or (drafts.format == "jsonl" and not re.match(r"\s*(\[|\{\s*\n)", text))
        drafts.format = "jsonl" if one_a_line else "json"
    if drafts.format == "jsonl":
        return records.read(json_lines(text), drafts, files)
    document = parse_document(text, drafts.format == "json")
    if isinstance(document, dict):
        if pydantic_evals.recognises(document):
            drafts.format = "pydantic-evals"
            return pydantic_evals.read(document, drafts)
        if promptfoo.is_config(document):
            drafts.format = "promptfoo"
            return promptfoo.read(document, drafts, files)
        key = next((key for key in _LISTS if isinstance(document.get(key), list)), None)
        if key:
            drafts.note_rest("Setting", document, (key,))
        document = document[key] if key else [document]
    if not isinstance(document, list):
        raise Refusal("should hold a list of cases")
    return records.read([(f"case {n}", record) for n, record in enumerate(document, 1)], drafts, files)
