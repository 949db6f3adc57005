"""Rows and JSON objects with the usual column names."""

import re
from functools import lru_cache

from jurat_formats.cases.drafts import Draft, Drafts
from jurat_formats.cases.messages import is_chat, read_messages
from jurat_formats.cases.values import Fields, labelled, listed, text_of

# Where a file has two names for one role, the earlier one here counts.
_NAMES = {
    "prompt": "prompt input inputs question query user_input user_message user_prompt user_query messages message"
    " instruction task problem request utterance text",
    "expectation": "expectation expected expected_output expected_answer expected_response expected_result"
    " expected_behavior expected_behaviour expected_outcome ideal ideal_answer reference reference_answer"
    " reference_output ground_truth gold gold_answer golden_answer correct_answer target answer answers output"
    " outputs completion response label",
    "id": "id case_id test_id test_case_id scenario_id question_id task_id",
    "name": "name title test_name case_name test_case scenario description",
    "context": "context system system_prompt",
    "rubric": "rubric rubrics criteria criterion judging_instructions",
    "contains": "contains must_contain should_contain",
    "not_contains": "not_contains must_not_contain should_not_contain",
    "equals": "equals exact_match",
    "matches": "matches regex",
    "tool_called": "tool_called expected_tool expected_tools",
}
_SPACING = re.compile(r"[\W_]+")
_ROLES = {
    _SPACING.sub("", name): (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())
}
_CHECKS = ("contains", "not_contains", "equals", "matches")


def plain(column: str) -> str:
    return _SPACING.sub("", column[:100]).lower()


@lru_cache(maxsize=64)
def roles(columns: tuple[str, ...]) -> dict[str, str]:
    """The column that plays each role."""
    known = sorted(((_ROLES[plain(c)], c) for c in columns if plain(c) in _ROLES), reverse=True)
    found = {role: column for (role, _), column in known}
    instruction = next((column for column in columns if plain(column) == "instruction"), None)
    if instruction and plain(found["prompt"]) == "input":
        found["instruction"] = instruction
    return found


def read_row(row: Fields, place: str, drafts: Drafts) -> Draft:
    draft, columns = drafts.new(place), roles(tuple(row))
    values = {role: row[column] for role, column in columns.items()}
    drafts.note_rest("Column", row, tuple(columns.values()))
    draft.id, draft.name = text_of(values.get("id")), text_of(values.get("name"))
    draft.context = "\n\n".join(map(text_of, listed(values.get("context"))))
    read_input(values.get("prompt"), draft, drafts)
    if instruction := text_of(values.get("instruction")):
        draft.prompt = f"{instruction}\n\n{draft.prompt}" if draft.prompt else instruction
    expected = values.get("expectation")
    if isinstance(expected, list) and plain(columns["expectation"]) in ("ideal", "answers", "target"):
        answers = [text for answer in expected if (text := text_of(answer))]
        expected = "\n- ".join(["Any one of these answers:"] * (len(answers) > 1) + answers)
    draft.expectation = draft.expectation if expected is None else text_of(expected)
    for rubric in listed(values.get("rubric")):
        draft.rubric(text_of(rubric))
    for kind in _CHECKS:
        for value in listed(values[kind]) if kind in values else ():
            draft.check(kind, text_of(value))
    for tool in listed(values.get("tool_called")):
        _read_tool(tool, draft, drafts)
    return draft


def read_input(value: object, draft: Draft, drafts: Drafts) -> None:
    if isinstance(value, dict) and len(value) == 1:
        [value] = value.values()
    if isinstance(value, list) and is_chat(value):
        read_messages(value, draft, drafts)
    else:
        draft.prompt = labelled(value) if isinstance(value, dict) else text_of(value)


def _read_tool(tool: object, draft: Draft, drafts: Drafts) -> None:
    if isinstance(tool, dict):
        keys = ("input_parameters", "inputParameters", "arguments")
        arguments: object = next((tool[key] for key in keys if tool.get(key)), {})
        draft.check("tool_called", text_of(tool.get("name")), arguments=arguments)
        drafts.note_rest("An expected tool's", tool, ("name", *keys), draft.place)
    else:
        for name in filter(str.strip, re.split("[,;|\n]", text_of(tool))):
            draft.check("tool_called", name.strip())
