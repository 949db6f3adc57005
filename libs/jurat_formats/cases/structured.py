"""JSON, JSON Lines and YAML."""

import re
from typing import Any

from jurat_domain.refusals import Refusal
from jurat_formats.cases import promptfoo, pydantic_evals, records
from jurat_formats.cases.drafts import Drafts, require_within_limit
from jurat_formats.documents import parse_document

_LISTS = ("cases", "tests", "test_cases", "testCases", "goldens", "examples", "samples", "data", "rows", "items")
_LINES = re.compile(r"\s*\{[^\n]*\}[ \t]*\n\s*\{")


def read(text: str, drafts: Drafts) -> None:
    if drafts.format != "yaml":
        one_a_line = _LINES.match(text) or (drafts.format == "jsonl" and not re.match(r"\s*(\[|\{\s*\n)", text))
        drafts.format = "jsonl" if one_a_line else "json"
    if drafts.format == "jsonl":
        lines = [(f"line {n}", line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
        require_within_limit(len(lines))
        return records.read([(place, _line(place, line)) for place, line in lines], drafts)
    document = parse_document(text, drafts.format == "json")
    if isinstance(document, dict):
        if pydantic_evals.recognises(document):
            drafts.format = "pydantic-evals"
            return pydantic_evals.read(document, drafts)
        if promptfoo.is_config(document):
            drafts.format = "promptfoo"
            return promptfoo.read(document, drafts)
        key = next((key for key in _LISTS if isinstance(document.get(key), list)), None)
        if key:
            drafts.note_rest("Setting", document, (key,))
        document = document[key] if key else [document]
    if not isinstance(document, list):
        raise Refusal("should hold a list of cases")
    return records.read([(f"case {n}", record) for n, record in enumerate(document, 1)], drafts)


def _line(place: str, line: str) -> Any:
    try:
        return parse_document(line, is_json=True)
    except Refusal as refusal:
        cause = str(refusal)
        raise Refusal(place + (cause.removeprefix("line 1") if cause.startswith("line 1") else f": {cause}")) from None
