"""A pydantic-evals dataset."""

from typing import Any

from jurat_formats.cases.columns import read_input
from jurat_formats.cases.drafts import Draft, Drafts
from jurat_formats.cases.values import Fields, is_true, listed, mapping, text_of

_FIRST_ARGUMENT = {"LLMJudge": "rubric", "Contains": "value", "Equals": "value"}


def recognises(document: Fields) -> bool:
    return any(isinstance(case, dict) and "inputs" in case for case in listed(document.get("cases")))


def read(document: Fields, drafts: Drafts) -> None:
    drafts.note_rest("Setting", document, ("cases", "evaluators", "$schema"))
    shared = len(text_of(document.get("evaluators")))
    for number, item in enumerate(listed(document["cases"]), 1):
        draft = drafts.new(f"case {number}")
        drafts.spend(shared)
        case = mapping(item, draft.place)
        drafts.note_rest("Field", case, ("name", "inputs", "expected_output", "evaluators"))
        draft.name, draft.expectation = text_of(case.get("name")), text_of(case.get("expected_output"))
        read_input(case.get("inputs"), draft, drafts)
        for evaluator in listed(case.get("evaluators")) + listed(document.get("evaluators")):
            for name, given in evaluator.items() if isinstance(evaluator, dict) else [(text_of(evaluator), None)]:
                if not _evaluate(name, given, case.get("expected_output"), draft, drafts):
                    drafts.note(f"Evaluator '{name}'", draft.place)


def _evaluate(name: str, given: Any, expected: Any, draft: Draft, drafts: Drafts) -> bool:
    key = _FIRST_ARGUMENT.get(name, "value")
    arguments = given if isinstance(given, dict) else {key: given}
    value = expected if name == "EqualsExpected" else arguments.get(key)
    if not (text := text_of(value)):
        return False
    if name == "LLMJudge":
        draft.rubric(text)
        if is_true(arguments.get("include_expected_output")) and text_of(expected):
            draft.evaluations[-1]["judging_instructions"] += f"\nThe expected output: {text_of(expected)}"
    elif name == "Contains" and isinstance(value, str):
        draft.check("contains", text, ignore_case=text_of(arguments.get("case_sensitive")).lower() == "false")
    elif name in ("Equals", "EqualsExpected"):
        draft.equals(value)
        draft.expectation = "" if name == "EqualsExpected" else draft.expectation
    else:
        return False
    used = (key, "case_sensitive", "include_input", "include_expected_output")
    drafts.note_rest(f"{name}'s", arguments, used, draft.place)
    return True
