"""promptfoo's configuration, its lists of tests and its CSV."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from jurat_domain.limits import MAX_EVALUATIONS
from jurat_domain.refusals import Refusal
from jurat_domain.text import map_text
from jurat_formats.cases import assertions
from jurat_formats.cases.columns import read_input
from jurat_formats.cases.drafts import Draft, Drafts
from jurat_formats.cases.values import Fields, is_true, labelled, listed, mapping, text_of
from jurat_formats.documents import parse_document

_EXPECTED = re.compile(r"__expected ?\d*", re.IGNORECASE)
_VARIABLE = re.compile(r"\{\{\s*([\w.-]+)\s*\}\}")
_FILE = re.compile(r"(file://|exec:).*|\S+\.(txt|md|json|ya?ml|j2|py|js|ts)(:\w+)?")
_QUESTION = re.compile(r"(?:^|(?<=\?))(?:[-+*\d. ]|points?\b)*+([^?\n]++\?)", re.MULTILINE)


def recognises(keys: Iterable[str]) -> bool:
    return any(key in ("vars", "assert") or _EXPECTED.fullmatch(key) for key in keys)


def is_config(document: Fields) -> bool:
    tests = (test for test in listed(document.get("tests")) if isinstance(test, dict))
    return bool(document.keys() & {"providers", "defaultTest"}) or any(map(recognises, tests))


def read_row(row: Fields, place: str, drafts: Drafts) -> None:
    if "vars" not in row and "assert" not in row:
        expected = [key for key in row if _EXPECTED.fullmatch(key)]
        special = {key.lower(): value for key, value in row.items() if key.startswith("__") and key not in expected}
        drafts.note_rest("Column", special, ("__description",))
        row = {
            "description": special.get("__description"),
            "vars": {key.lower(): value for key, value in row.items() if not key.startswith("__")},
            "assert": [assertions.from_cell(cell) for key in expected if (cell := text_of(row[key]))],
        }
    _Config({}, drafts).read_test(row, place)


def read(document: Fields, drafts: Drafts) -> None:
    drafts.note_rest("Setting", document, ("prompts", "tests", "defaultTest", "assertionTemplates", "$schema"))
    config = _Config(document, drafts)
    for number, test in enumerate(listed(document.get("tests")) or [{}], 1):
        config.read_test(test, f"test {number}")


class _Config:
    def __init__(self, document: Fields, drafts: Drafts) -> None:
        self._document, self._drafts = document, drafts
        self._default = self._part(document.get("defaultTest"), "defaultTest")
        drafts.note_rest("defaultTest's", self._default, ("vars", "assert"))
        self._template: Any = None
        for prompt in listed(document.get("prompts")):
            text = text_of(prompt.get("raw") or prompt.get("id") or prompt if isinstance(prompt, dict) else prompt)
            if _FILE.fullmatch(text):
                drafts.note(f"The prompts in {text}, which is another file")
            elif self._template:
                drafts.note("Prompts after the first")
            else:
                chat = re.match(r'\s*\[\s*\{\s*"(role|content)"', text)
                self._template = parse_document(text, is_json=True) if chat else text

    def read_test(self, item: object, place: str) -> None:
        test = self._part(item, place)
        self._drafts.note_rest("A test's", test, ("description", "vars", "assert"), place)
        variables = self._part(self._default.get("vars"), place) | self._part(test.get("vars"), place)
        options = self._part(self._default.get("options"), place) | self._part(test.get("options"), place)
        wanted = listed(self._default.get("assert")) + listed(test.get("assert"))
        if self._template:
            used = {path.partition(".")[0] for path in _VARIABLE.findall(text_of([self._template, wanted, options]))}
            self._drafts.note_rest("Unused variable", variables, tuple(used), place)
        # A list of texts stands for one test with each.
        expands = not is_true(options.get("disableVarExpansion"))
        choices = [
            v if expands and isinstance(v, list) and v and isinstance(v[0], str) else [v] for v in variables.values()
        ]
        for choice in itertools.product(*choices):
            values = dict(zip(variables, choice, strict=True))
            draft = self._drafts.new(place)
            draft.name = text_of(test.get("description"))
            self._prompt(values, draft)
            for assertion in self._flat(wanted, place, itertools.count()):
                self._assert(assertion, values, options, draft)

    def _prompt(self, values: Fields, draft: Draft) -> None:
        if any(text_of(value).startswith("file://") for value in values.values()):
            self._drafts.note("Variables that are in another file", draft.place)
            return
        if self._template:
            read_input(self._filled(self._template, values), draft, self._drafts)
        if not self._template or self._unfilled(self._template, values):
            draft.prompt, draft.context = labelled(values), ""
            if self._template:
                self._drafts.note("A prompt with template logic or an unknown variable", draft.place)
        self._drafts.spend(len(draft.prompt))

    def _assert(self, assertion: Fields, values: Fields, options: Fields, draft: Draft) -> None:
        kind, value, before = text_of(assertion.get("type")), assertion.get("value"), len(draft.evaluations)
        if kind == "llm-rubric" and not value:
            rubric = listed(assertion.get("rubricPrompt") or options.get("rubricPrompt"))
            texts = (text_of(part.get("content") if isinstance(part, dict) else part) for part in rubric)
            value = [question for text in texts for question in _QUESTION.findall(text)]
            self._drafts.note("All of a rubricPrompt but its questions", draft.place)
        # Both make the assertion mean something else: it looks at a part of the answer, or it cannot fail.
        if assertion.get("transform") or options.get("transform") or text_of(assertion.get("weight")) in ("0", "0.0"):
            self._drafts.note(f"Assertion '{kind}' with a transform or no weight", draft.place)
        elif self._unfilled(value, values) or not assertions.add(kind, self._filled(value, values), draft):
            self._drafts.note(f"Assertion '{kind}'", draft.place)
        else:
            self._drafts.note_rest("An assertion's", assertion, ("type", "value", "weight", "metric"), draft.place)
        if kind == "similar" and len(draft.evaluations) > before:
            self._drafts.note("Similarity by embeddings, asked of the judge instead", draft.place)
        for evaluation in draft.evaluations[before:]:
            given = {"weight": text_of(assertion.get("weight")), "name": text_of(assertion.get("metric"))}
            evaluation.update((key, text) for key, text in given.items() if text)

    def _flat(self, items: list[Any], place: str, count: Iterator[int]) -> Iterator[Fields]:
        for item in items:
            if next(count) > 2 * MAX_EVALUATIONS:
                raise Refusal(f"{place} has more than the limit of {MAX_EVALUATIONS} assertions")
            assertion = self._part(item, place)
            if assertion.get("type") == "assert-set" and "threshold" not in assertion:
                yield from self._flat(listed(assertion.get("assert")), place, count)
            elif assertion:
                yield assertion

    def _part(self, item: Any, place: str) -> Fields:
        if isinstance(item, dict) and "$ref" in item:
            reference = text_of(item["$ref"])
            item = self._document if reference.startswith("#/") else None
            for key in reference.split("/")[1:]:
                item = item.get(key) if isinstance(item, dict) else None
            item = item or reference
        if isinstance(item, str):
            self._drafts.note(f"'{item}', which is not in this file", place)
            return {}
        return mapping(item, place)

    def _filled(self, template: Any, values: Fields) -> Any:
        def fill(found: re.Match[str]) -> str:
            self._drafts.spend(len(text := text_of(_look_up(found[1], values))))
            return text

        self._drafts.spend(len(text_of(template)))
        return map_text(template, lambda text: _VARIABLE.sub(fill, text) if "{{" in text else text)

    def _unfilled(self, template: Any, values: Fields) -> bool:
        rest = _VARIABLE.sub(lambda found: "{{" * (_look_up(found[1], values) is None), text_of(template))
        return "{{" in rest or "{%" in rest


def _look_up(path: str, values: Fields) -> object:
    value: Any = values
    for key in path.split("."):
        value = value.get(key, value.get(key.lower())) if isinstance(value, dict) else None
    return value
