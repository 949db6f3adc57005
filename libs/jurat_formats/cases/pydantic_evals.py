"""Reads a pydantic-evals dataset."""

from typing import Any

from jurat_formats.cases import tools
from jurat_formats.cases.drafts import Draft, Drafts
from jurat_formats.cases.messages import read_input, without_answer
from jurat_formats.cases.values import Fields, NoEquivalent, is_false, is_true, listed, mapping, number, text_of

_FIRST_ARGUMENT = {
    "LLMJudge": "rubric",
    "IsInstance": "type_name",
    "MaxDuration": "seconds",
    "ToolCorrectness": "expected_tools",
}
_JSON_TYPES = {"dict": "object", "list": "array", "int": "integer", "float": "number", "bool": "boolean"}


def recognises(document: Fields) -> bool:
    return any(isinstance(case, dict) and "inputs" in case for case in listed(document.get("cases")))


def read(document: Fields, drafts: Drafts) -> None:
    drafts.note_unused("Setting", document, ("cases", "evaluators", "$schema"))
    shared_characters = len(text_of(document.get("evaluators")))
    for position, item in enumerate(listed(document["cases"]), 1):
        draft = drafts.new(f"case {position}")
        drafts.count_characters(shared_characters)
        case = mapping(item, draft.place)
        drafts.note_unused("Field", case, ("name", "inputs", "expected_output", "evaluators"))
        draft.name, draft.expectation = text_of(case.get("name")), text_of(case.get("expected_output"))
        roles = {"name": "name", "inputs": "prompt", "expected_output": "expectation", "evaluators": "assertions"}
        for key in case:
            drafts.report(key, roles.get(key, "unused"))
        inputs = case.get("inputs")
        if isinstance(inputs, dict):
            inputs = without_answer(inputs, draft, drafts)
        try:
            read_input(inputs, draft, drafts)
        except NoEquivalent as reason:
            draft.leave_out(str(reason))
        for evaluator in listed(case.get("evaluators")) + listed(document.get("evaluators")):
            for name, given in evaluator.items() if isinstance(evaluator, dict) else [(text_of(evaluator), None)]:
                try:
                    _add_evaluator(name, given, case.get("expected_output"), draft, drafts)
                except NoEquivalent as reason:
                    drafts.lose_assertion(draft, name, str(reason))


def _add_evaluator(name: str, given: Any, expected: Any, draft: Draft, drafts: Drafts) -> None:
    key = _FIRST_ARGUMENT.get(name, "value")
    arguments = given if isinstance(given, dict) else {key: given}
    value = arguments.get(key)
    text = text_of(value)
    match name:
        case "EqualsExpected":
            if expected is not None:
                draft.equals(expected)
                draft.expectation = ""
        case "Equals" if value is not None:
            draft.equals(value)
        case "Contains" if text and isinstance(value, str):
            draft.check("contains", text, ignore_case=is_false(arguments.get("case_sensitive")))
        case "LLMJudge" if is_false(arguments.get("assertion")):
            drafts.note("An LLMJudge that only scores, and cannot fail", draft.place)
        case "LLMJudge" if text:
            draft.rubric(text)
            if is_true(arguments.get("include_expected_output")) and text_of(expected):
                draft.evaluations[-1]["judging_instructions"] += f"\nThe expected output: {text_of(expected)}"
            drafts.note_unused("LLMJudge's", arguments, (key, "include_input", "include_expected_output"), draft.place)
        case "IsInstance":
            _add_type_check(text, expected, draft, drafts)
        case "MaxDuration":
            draft.limit_time(number(value))
        case "ToolCorrectness" if value and is_true(arguments.get("allow_extra")):
            without_error = not is_true(arguments.get("include_failed"))
            tools.expect(tools.read(value, draft, drafts), draft, without_error=without_error)
        case _:
            raise NoEquivalent


def _add_type_check(type_name: str, expected: Any, draft: Draft, drafts: Drafts) -> None:
    """Convert IsInstance to a JSON schema check, since structured answers are recorded as JSON."""
    if type_name in _JSON_TYPES:
        draft.fits({"type": _JSON_TYPES[type_name]})
    elif isinstance(expected, dict) and expected and type_name != "str":
        draft.fits({"type": "object", "required": list(expected)})
        drafts.note("IsInstance of a class, checked as JSON with the fields of the expected output", draft.place)
    elif type_name != "str":
        raise NoEquivalent("of a class whose fields no expected output shows")
