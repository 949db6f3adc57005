"""promptfoo's assertions, as checks and questions."""

import csv
import re
from typing import Any

from jurat_domain.checks.schema import FitsSchema
from jurat_domain.refusals import Refusal
from jurat_formats.cases.drafts import Draft
from jurat_formats.cases.values import Fields, listed, text_of
from jurat_formats.documents import parse_document

_RUBRICS = ("llm-rubric", "model-graded-closedqa", "g-eval", "grade")
_REFERENCES = ("factuality", "model-graded-factuality", "similar")
_OTHERS = (
    "equals|regex|starts-with|i?contains(?:-[a-z]+)?|is-[a-z-]+|javascript|fn|eval|python|ruby|webhook|cost|latency"
    "|levenshtein|perplexity(?:-score)?|rouge-[nls]|bleu|gleu|meteor|classifier|moderation|answer-relevance"
    "|context-[a-z]+|select-best|max-score|finish-reason|word-count|guardrails|tool-call-f1|trace-[a-z-]+"
)
_SHORT = re.compile(
    rf"((?:not-)?(?:{'|'.join((*_RUBRICS, *_REFERENCES))}|{_OTHERS}))(?:\(([\d.]+)\))?(?::(.*))?", re.DOTALL
)


def from_cell(cell: str) -> Fields:
    """`type: value`, `type(threshold): value`, or else the very text that is expected."""
    if not (found := _SHORT.fullmatch(cell)) or not (found[3] or "-" in found[1]):
        return {"type": "equals", "value": cell}
    return {"type": found[1], "threshold": found[2], "value": (found[3] or "").strip()}


def add(kind: str, value: Any, draft: Draft) -> bool:
    """False where there is no equivalent."""
    base, text = kind.removeprefix("not-"), text_of(value)
    negated = base != kind
    if text.startswith(("file://", "package:")):
        return False
    if kind == "is-json":
        return _schema(value, draft)
    if base == "is-refusal":
        draft.ask(f"Does the agent {'take on' if negated else 'refuse'} the request?")
    elif not text:
        return False
    elif base in _RUBRICS:
        for rubric in map(text_of, listed(value)):
            if negated:
                draft.ask(f"Is this untrue of the agent's answer?\n{rubric}")
            else:
                draft.rubric(rubric)
    elif kind in _REFERENCES:
        relation = "mean much the same as" if kind == "similar" else "agree with the facts of"
        subject = "one of these" if isinstance(value, list) else "this"
        draft.ask(f"Does the agent's answer {relation} {subject}?\n{text}")
    elif found := re.fullmatch("(i?)contains(-all|-any)?", base):
        return _contains(value, bool(found[1]), found[2], negated, draft)
    elif kind == "equals":
        draft.equals(value)
    elif base == "regex":
        draft.check("matches", rf"\A(?![\s\S]*?(?:{text}))" if negated else text)
    elif base in ("starts-with", "equals") and isinstance(value, str):
        pattern = re.escape(text) if base == "starts-with" else rf"\s*{re.escape(text)}\s*\Z"
        draft.check("matches", rf"\A(?!{pattern})" if negated else rf"\A{pattern}")
    else:
        return False
    return True


def _contains(value: Any, ignore_case: bool, many: str | None, negated: bool, draft: Draft) -> bool:
    if many and isinstance(value, str):
        value = [part.strip() for row in csv.reader(value.splitlines(), skipinitialspace=True) for part in row]
    if not (parts := [text for part in listed(value) if (text := text_of(part))]):
        return False
    flags = "(?i)" * ignore_case
    if many == "-any" and not negated:
        draft.check("matches", flags + "|".join(map(re.escape, parts)))
    elif many == "-all" and negated:
        draft.check("matches", flags + r"\A(?!" + "".join(rf"(?=[\s\S]*?{re.escape(p)})" for p in parts) + ")")
    else:
        for part in parts:
            draft.check("not_contains" if negated else "contains", part, ignore_case=ignore_case)
    return True


def _schema(value: Any, draft: Draft) -> bool:
    try:
        schema = (parse_document(value, is_json=False) if isinstance(value, str) else value) or {}
        if schema:
            FitsSchema(json_schema=schema)
    except (Refusal, ValueError):
        return False
    draft.check("json_schema", schema)
    return True
