"""The check that the expected documents are among those retrieved."""

import re
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

from pydantic import Field, JsonValue

from jurat_domain.base import Threshold
from jurat_domain.checks.base import CheckBase, Finding, Undecidable
from jurat_domain.checks.lists import Texts
from jurat_domain.folding import fold_typography
from jurat_domain.judging.evidence import MAX_QUOTES, cite_start
from jurat_domain.record import Record, Step, ran_by_jurat
from jurat_domain.text import first_few_quoted, parse_json

_NAMING_KEY = re.compile(
    r"(?:\w*[_.])?(?:id|source|url|uri|link|path|file|filename|filepath|name|title|slug|key|doc|document)|\w+I[dD]"
)
_OPENING_NAME = re.compile(r"(?:(?i:source|id): *)?(?:\[([^\]\n]+)\]|(\S+?)(?:: |:?\n|\Z))")


class Retrieved(CheckBase):
    """Enough of the expected documents are among the record's `document` steps."""

    about = "actions"
    may_be_slow = True

    retrieved: Texts = Field(description="Each expected document's id, source or title, or a phrase of its text.")
    min_recall: Threshold = Field(100, gt=0, description="The percentage of them that must be there.")
    top: int | None = Field(None, ge=1, description="Count only this many documents, from the first.")

    def examine(self, record: Record) -> Finding:
        expected = list(dict.fromkeys(map(_plain, self.retrieved)))
        steps = [index for index, step in enumerate(record) if step.type == "document"][: self.top]
        documents = {step: _Document(record[step].text) for step in steps}
        found = {name: step for name in expected for step in reversed(steps) if documents[step].is_meant_by(name)}
        missing = [name for name in expected if name not in found]
        evidence = tuple(cite_start(record, step) for step in (sorted(set(found.values())) or steps)[:MAX_QUOTES])
        counted = f"{len(found)} of {len(expected)} expected documents are among the {len(steps)} retrieved"
        reasoning = f"{counted}{' first' if self.top else ''}."
        if missing:
            reasoning += f" Missing: {first_few_quoted(missing)}."
        if self._is_enough(len(found), len(expected)):
            return Finding(True, reasoning, evidence)

        unnamed = [document.text for document in documents.values() if not document.names]
        if not steps:
            reasoning = "The record has no retrieved document."
            unnamed = [_plain(step.text) for step in record if _may_hold_documents(step)]
        mentioned = [name for name in missing if any(_mentions(text, name) for text in unnamed)]
        if self._is_enough(len(found) + len(mentioned), len(expected)):
            raise Undecidable(
                f"The record mentions {first_few_quoted(mentioned)}, but not as a retrieved document. "
                "Have the agent report its `documents` beside its `messages`, each with an id or a source."
            )
        return Finding(False, reasoning, evidence)

    def _is_enough(self, found: int, expected: int) -> bool:
        return Fraction(100 * found, expected) >= Fraction(str(self.min_recall))


class _Document:
    """A `document` step: a text, which may end in a line of JSON with its other fields, or JSON alone."""

    def __init__(self, step_text: str) -> None:
        body, _, last_line = step_text.rpartition("\n")
        names: list[str] = []
        with suppress(ValueError):
            names += _names_in(parse_json(last_line), key="")
        # Keep a title such as "Old refund policy" out of the text, where "refund policy" would match it.
        self.text = _plain(body if names and body else step_text)
        if opening := _OPENING_NAME.match(step_text.strip()):
            names.append(opening[1] or opening[2])
        self.names = set(map(_plain, names))

    def is_meant_by(self, expected: str) -> bool:
        """Match a name, the end of a path, or a phrase. One word of the text may only refer to another document."""
        if any(name == expected or name.endswith(f"/{expected}") for name in self.names):
            return True
        return " " in expected and _mentions(self.text, expected)


def _may_hold_documents(step: Step) -> bool:
    """Whether it is a tool's result or a JSON answer, which a record keeps whole."""
    if step.type == "message":
        return step.text.lstrip().startswith("{")
    return step.type == "tool_result" and not ran_by_jurat(step)


def _names_in(value: JsonValue, key: str) -> Iterator[str]:
    if isinstance(value, dict):
        for inner_key, inner in value.items():
            yield from _names_in(inner, inner_key)
    elif type(value) in (str, int) and _NAMING_KEY.fullmatch(key):
        yield str(value)


def _mentions(text: str, wanted: str) -> bool:
    """Search for whole words, so that doc-1 is not in doc-10."""
    return wanted in text and bool(re.search(rf"(?<![\w-]){re.escape(wanted)}(?![\w-])", text))


def _plain(text: str) -> str:
    return " ".join(fold_typography(text).split())
