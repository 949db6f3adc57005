"""Rewrites a refusal for a page: with the labels of the page's fields, and without the command's options."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from html import unescape

from pydantic import TypeAdapter

from jurat_domain.base import ModelName, Url
from jurat_domain.pages import ExecutionId, RunId
from jurat_domain.refusals import Refusal
from jurat_domain.versions import Label, Selector

# Only a template's own markup can match, since any text that it shows is escaped.
_LABEL = re.compile(r'<label[^>]*>([^<]+)<(?:input|select|textarea)\b[^>]*? name="([^"]+)"')
_UNIT = re.compile(r"\s*\(.*\)$")
_PARTS_OF_A_REQUEST = ("body", "query", "path")
_FIELD_OF = {"skip_assertion": "skip", "column": "columns"}

_AGENT = "is not an agent's name: write it as bot, bot@3 or bot@prod"
_FORMS = (
    (ModelName, "is not a model's name: write it as provider/model"),
    (Selector, _AGENT),
    (Label, "should start with a letter, and hold only letters, digits, '.', '_' or '-'"),
    (Url, "should start with https:// or http://, and hold no spaces"),
    (ExecutionId, "is not the id of an execution"),
    (RunId, "is not the id of a run"),
)
_NOT_OF_THE_FORM = re.compile(r"is not of the form (\^.*)$", re.DOTALL)

_COLUMN = r"--column (.+?=[\w:]+)"
_REWRITES = (
    # Pydantic's wording.
    (r"^should be a valid number\b.*|^should be a finite number$", "should be a number"),
    (r"^should be a valid integer\b.*|^Unable to parse input string as an integer.*", "should be a whole number"),
    (r"^should be a valid boolean\b.*", "should be true or false"),
    (r"^should be a valid string\b.*", "should be text"),
    (r"^should be a valid (list|array)\b.*", "should be a list"),
    (r"^should be a valid (date|time).*", "should be a date or a time, such as 2027-01-31 or 2027-01-31T09:00Z"),
    (r"^should be greater than or equal to\b", "should be at least"),
    (r"^should be less than or equal to\b", "should be at most"),
    (r"^should be greater than\b", "should be more than"),
    (r"^String should have\b", "should have"),
    (r"^\w+ should have at least 1 item after validation.*", "needs at least one"),
    (r"^\w+ should have (at \w+ \d+) items? after validation, not (\d+)", r"should have \1, and has \2"),
    (r"^Invalid JSON: .*", "could not be read: reload the page, and send it again"),
    (r"^should be a mapping of keys to values$", "should be a JSON object, in braces"),
    (r"^unknown key", "is not known"),
    # The names of a project file.
    (r"^floor and min_confidence stand beside an expectation.*", "A floor of the expectation needs an expectation."),
    (r"^has nothing to judge:", "The scenario has nothing to judge:"),
    # The command's options.
    (r" \(--(judge|evaluation)\)", ""),
    (r"give one with --agent when you run it", "name one when you launch it"),
    (r"--skip-assertion (.+?) drops (it|them)", r"writing \1 under Assertions to skip drops \2"),
    (r"as in --encoding\b", "such as"),
    (rf"\bgive {_COLUMN}", r"write \1 under Columns"),
    (rf"^{_COLUMN}", r"\1 under Columns"),
    (rf"\bor {_COLUMN}", r"or \1"),
    (_COLUMN, r"\1 under Columns"),
)


def messages(refusal: Refusal, page: str = "") -> list[str]:
    """Word each fault. `page` is the HTML whose labels name the fields."""
    labels = {name: _UNIT.sub("", unescape(label).strip()) for label, name in _LABEL.findall(page)}
    lines = []
    for fault in refusal.faults:
        place, cause = _place(fault.path, labels), page_words(fault.cause)
        lines.append(f"{place}: {cause}" if place else cause)
    return list(dict.fromkeys(lines))


def page_words(text: str) -> str:
    text = _NOT_OF_THE_FORM.sub(lambda found: _words_for_patterns().get(found[1], "cannot be used here"), text)
    for pattern, words in _REWRITES:
        text = re.sub(pattern, words, text)
    return text


@cache
def _words_for_patterns() -> dict[str, str]:
    words = {TypeAdapter(kind).json_schema()["pattern"]: text for kind, text in _FORMS}
    return words | {r"^[^\x00-\x20\x7f]+$": "should hold no spaces", r"^[0-9]{1,18}$": "is not a page of this list"}


def _place(path: Sequence[str | int], labels: Mapping[str, str]) -> str:
    """Name a fault's place. A part with a space, such as `Evaluation tone`, is a heading that the page has chosen."""
    if path and path[0] in _PARTS_OF_A_REQUEST:
        path = path[1:]
    headings = [part for part in path if isinstance(part, str) and " " in part]
    if headings:  # The fields under a heading are named ROW/FIELD.
        labels = {name.rpartition("/")[2]: label for name, label in labels.items() if "/" in name}
    names = [part for part in path if isinstance(part, str) and part not in headings]
    for name in reversed(names):
        if label := labels.get(name) or labels.get(_FIELD_OF.get(name, "")):
            return ", ".join([*headings, label])

    words: list[str] = []
    for part in path:
        if isinstance(part, str):
            words.append(part.replace("_", " "))
        elif words:
            words[-1] = f"{words[-1].removesuffix('s')} {part + 1}"
    place = ", ".join(words)
    return place[:1].upper() + place[1:]
