"""Converts promptfoo's assertions to checks and questions."""

import csv
import re
from typing import Any

from pydantic import ValidationError

from jurat_domain.checks.lists import MAX_TEXTS
from jurat_domain.checks.schema import FitsSchema
from jurat_domain.patterns import valid_pattern
from jurat_domain.refusals import Refusal
from jurat_formats.cases import cells
from jurat_formats.cases.drafts import Draft
from jurat_formats.cases.promptfoo.outputs import Transform
from jurat_formats.cases.values import Fields, NoEquivalent, listed, number, text_of
from jurat_formats.documents import parse_document

_RUBRICS = ("llm-rubric", "model-graded-closedqa", "g-eval", "grade")
_REFERENCES = ("factuality", "model-graded-factuality", "similar")
_OTHER_KINDS = (
    "equals|regex|starts-with|i?contains(?:-[a-z]+)?|is-[a-z-]+|javascript|fn|eval|python|ruby|webhook|cost|latency"
    "|levenshtein|perplexity(?:-score)?|rouge-[nls]|bleu|gleu|meteor|classifier|moderation|[a-z]+-relevance|pi"
    "|context-[a-z]+|select-best|max-score|finish-reason|word-count|guardrails|tool-call-f1|trace-[a-z-]+"
)
_SHORTHAND = re.compile(
    rf"((?:not-)?(?:{'|'.join((*_RUBRICS, *_REFERENCES))}|{_OTHER_KINDS}))(?:\(([\d.]+)\))?(?::(.*))?", re.DOTALL
)
_CONTAINS = re.compile("(i?)contains(-all|-any)?")
_EXACT = re.compile("(?:not-)?(?:i?contains(?:-all|-any)?|equals|regex|starts-with|is-json)|cost|latency")
_G_EVAL_DEFAULT_THRESHOLD = "0.7"


def from_cell(cell: str) -> Fields:
    """Parse `type: value` or `type(threshold): value`. Any other text becomes an `equals` assertion."""
    found = _SHORTHAND.fullmatch(cell)
    if not found or not (found[2] or found[3] or "-" in found[1]):
        return {"type": "equals", "value": cell}
    return {"type": found[1], "threshold": found[2], "value": (found[3] or "").strip()}


def is_rubric(kind: str) -> bool:
    return kind.removeprefix("not-") in _RUBRICS


def is_exact(kind: str) -> bool:
    """Say whether promptfoo scores an assertion 0 or 1."""
    return bool(_EXACT.fullmatch(kind))


def is_known(kind: str) -> bool:
    others = (*_REFERENCES, "is-refusal", "not-is-refusal")
    return is_exact(kind) or is_rubric(kind) or kind in others


def add(kind: str, value: Any, threshold: object, draft: Draft) -> None:
    base, text = kind.removeprefix("not-"), text_of(value)
    negated = base != kind
    if kind == "is-json":
        draft.fits(_schema(value))
    elif kind == "latency":
        draft.check("max_seconds", _limit(threshold) / 1000)
    elif kind == "cost":
        draft.check("max_cost", _limit(threshold))
    elif base == "is-refusal":
        draft.ask(f"Does the agent {'take on' if negated else 'refuse'} the request?")
    elif kind == "not-is-json":
        raise NoEquivalent
    elif not text:
        raise NoEquivalent("with no value")
    elif base in _RUBRICS:
        _rubric(base, value, threshold, negated, draft)
    elif kind in _REFERENCES:
        relation = "mean much the same as" if kind == "similar" else "agree with the facts of"
        subject = "one of these" if isinstance(value, list) else "this"
        draft.ask(f"Does the agent's answer {relation} {subject}?\n{text}", floor=percent(threshold))
    elif found := _CONTAINS.fullmatch(base):
        _contains(value, bool(found[1]), found[2], negated, draft)
    elif kind == "equals":
        draft.equals(value)
    elif base == "regex":
        draft.check("matches", _pattern(text, negated))
    elif base in ("starts-with", "equals") and isinstance(value, str):
        pattern = re.escape(text) if base == "starts-with" else rf"\s*{re.escape(text.strip())}\s*\Z"
        draft.check("matches", _usable(rf"\A(?!{pattern})" if negated else rf"\A{pattern}"))
    else:
        raise NoEquivalent


def add_transformed(kind: str, value: Any, threshold: object, transform: Transform, draft: Draft) -> None:
    """Add an assertion on a transformed answer, if it can be put to the answer itself."""
    if kind in ("cost", "latency") or transform == Transform():
        add(kind, value, threshold, draft)
    elif transform.path and kind == "equals" and text_of(value):
        draft.check("json_path", transform.path, value=value)
        draft.forbid_code_fence()
    elif transform.path is None and kind == "starts-with" and text_of(value) and not _has_outer_space(value):
        draft.check("matches", _usable(rf"\A\s*{re.escape(text_of(value))}"))
    elif transform.path is None and not _sees_outer_space(kind, value):
        add(kind, value, threshold, draft)
    else:
        raise NoEquivalent("with 'transform'")


def _sees_outer_space(kind: str, value: Any) -> bool:
    """Whether white space around the answer could change an assertion's result."""
    if kind.removeprefix("not-") in ("regex", "starts-with"):
        return True
    return "contains" in kind and _has_outer_space(value)


def _has_outer_space(value: Any) -> bool:
    return any(text != text.strip() for text in map(text_of, listed(value)))


def _limit(threshold: object) -> float:
    if not text_of(threshold) or not number(threshold):
        raise NoEquivalent("with no threshold")
    return float(number(threshold))


def percent(threshold: object) -> float | None:
    """Scale a 0-1 threshold to 0-100. Return None if it is missing or 0, which promptfoo ignores."""
    if not text_of(threshold):
        return None
    if number(threshold) > 1:
        raise NoEquivalent("a threshold is above 1")
    return float(number(threshold) * 100) or None


def _rubric(kind: str, value: Any, threshold: object, negated: bool, draft: Draft) -> None:
    rubric = "\n".join(map(text_of, listed(value)))
    if not negated:
        draft.rubric(rubric, floor=percent(threshold or (_G_EVAL_DEFAULT_THRESHOLD if kind == "g-eval" else None)))
    elif percent(threshold):
        raise NoEquivalent("with a threshold")
    else:
        draft.ask(f"Is this untrue of the agent's answer?\n{rubric}")


def _contains(value: Any, ignore_case: bool, many: str | None, negated: bool, draft: Draft) -> None:
    if many or negated:
        items = cells.items(value)
        value = value if items == [value] else items
    if many and isinstance(value, str):
        value = [part.strip() for row in csv.reader(value.splitlines(), skipinitialspace=True) for part in row]
    parts = [text for part in listed(value) if (text := text_of(part))]
    if not parts or any(isinstance(part, list | dict) for part in listed(value)):
        raise NoEquivalent("with a value that is no text or list of texts")
    if many and len(parts) > MAX_TEXTS:
        raise NoEquivalent(f"with more than {MAX_TEXTS:,} texts")
    flags = "(?i)" if ignore_case else ""
    if many == "-any" and not negated:
        draft.check("contains_any", parts, ignore_case=ignore_case)
    elif many == "-all" and not negated:
        draft.check("contains_all", parts, ignore_case=ignore_case)
    elif many == "-all":
        has_all = "".join(rf"(?=[\s\S]*?{re.escape(part)})" for part in parts)
        draft.check("matches", _usable(rf"{flags}\A(?!{has_all})"))
    else:
        for part in parts:
            draft.check("not_contains" if negated else "contains", part, ignore_case=ignore_case)


def _pattern(source: str, negated: bool) -> str:
    pattern = rf"\A(?![\s\S]*?(?:{source}))" if negated else source
    # Make \w, \d and \b match only ASCII, as they do in JavaScript.
    if re.search(r"\\[wWdDbB]", source):
        pattern = f"(?a){pattern}"
    _usable(source)
    return _usable(pattern)


def _usable(pattern: str) -> str:
    try:
        return valid_pattern(pattern)
    except ValueError as error:
        raise NoEquivalent(f"with a pattern that cannot be read: {error}") from None


def _schema(value: Any) -> Fields:
    try:
        schema: Fields = (parse_document(text_of(value), is_json=False) if isinstance(value, str) else value) or {}
        if schema:
            FitsSchema(json_schema=schema)
    except Refusal as refusal:
        raise NoEquivalent(f"with a schema that cannot be read: {refusal}") from None
    except ValidationError as error:
        raise NoEquivalent(f"with a schema that cannot be read: {Refusal.of(error.errors()).faults[0].cause}") from None
    return schema
