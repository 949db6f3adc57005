"""Reads rows and JSON objects by the roles of their columns."""

import re
from collections.abc import Sequence
from typing import Any

from jurat_domain.authoring.tables import CHOICE_READINGS, Role
from jurat_domain.refusals import Refusal
from jurat_formats.cases import cells, choices, messages, modifiers, names, tags, tools
from jurat_formats.cases.columns import Columns
from jurat_formats.cases.drafts import Draft, Drafts
from jurat_formats.cases.names import plain
from jurat_formats.cases.values import Fields, NoEquivalent, labelled, listed, text_of

_ANY_ANSWER_COLUMNS = ("ideal", "answers", "target")
_TEXT_CHECK_ROLES: set[Role] = {"expectation", "rubric", "contains", "not_contains", "equals", "matches"}
_OPTIONAL_CHECKS: set[Role] = (_TEXT_CHECK_ROLES - {"equals"}) | {"tool_called", "tool_not_called"}
_PLACEHOLDER = re.compile(r"\{\{([^{}]+)\}\}")


class Rows:
    def __init__(self, rows: Sequence[Fields], columns: Columns, drafts: Drafts) -> None:
        self._drafts = drafts
        self._roles = {key: role for role, keys in columns.items() for key in keys}
        self._readings = {reading for reading in CHOICE_READINGS if columns[reading]}
        self._roles |= {key: "expectation" for reading in self._readings for key in columns[reading]}
        unnamed = {key for row in rows for key in row} - self._roles.keys()
        self._case_columns = sorted(filter(modifiers.is_about_case, unnamed))
        for column in self._case_columns:
            drafts.report(column, "ignore_case")
        if self._readings and not columns["choices"]:
            raise Refusal("has no column of choices: give --column NAME=choices")
        if columns["choices"] and not self._readings:
            cases = map(self._cells_by_role, rows)
            self._readings = choices.fitting_readings(
                (case.get("choices", {}), target) for case in cases for target in case.get("expectation", {}).values()
            )

    def _cells_by_role(self, row: Fields) -> dict[Role, Fields]:
        case: dict[Role, Fields] = {}
        for key, role in self._roles.items():
            value = row.get(key)
            # Skip floats: the only float here is pandas' NaN for an empty cell, as numbers are parsed to text.
            if value not in (None, "") and not isinstance(value, float):
                case.setdefault(role, {})[key] = value
        return case

    def read(self, row: Fields, draft: Draft) -> None:
        case = self._cells_by_role(self._without_fillers(row, draft) if self._drafts.has_cells else row)
        for role in case.keys() & _TEXT_CHECK_ROLES:
            _refuse_placeholders(case[role], row)
        self._refuse_flags_as_checks(case, draft)
        draft.id, draft.name = _joined(case.pop("id", {})), _joined(case.pop("name", {}))
        for column, value in case.pop("tags", {}).items():
            tags.read(column, value, draft, self._drafts)
        self._read_prompt_and_answer(case, draft)
        for key, value in row.items():
            if self._roles.get(key, "unused") == "unused" and key not in self._case_columns:
                self._read_unused(key, cells.parsed(value), draft)
        for role, given in case.items():
            for column, value in given.items():
                self._read_check(role, column, value, draft)
        for column in self._case_columns:
            if text_of(row.get(column)):
                modifiers.apply_case(column, row[column], draft)

    def _without_fillers(self, row: Fields, draft: Draft) -> Fields:
        """Drop check cells that hold only a dash or N/A. Leave the case out if a used cell has a formula error."""
        kept = dict(row)
        for column, cell in row.items():
            role = self._roles.get(column, "unused")
            if cell in cells.FORMULA_ERRORS and role not in ("unused", "id", "name", "tags"):
                raise NoEquivalent(f"'{column}' has a formula that failed or was never calculated")
            if cell in cells.NOT_APPLICABLE and role in _OPTIONAL_CHECKS and not self._readings:
                self._drafts.note(f"'{cell}' in column '{column}', read as an empty cell", draft.place)
                del kept[column]
        return kept

    def _refuse_flags_as_checks(self, case: dict[Role, Fields], draft: Draft) -> None:
        """Leave the case out if `regex` or `exact_match` holds true or false beside another check on text."""
        if len(case.keys() & _TEXT_CHECK_ROLES) < 2:
            return
        for column, value in (case.get("matches", {}) | case.get("equals", {})).items():
            is_flag = plain(column) in ("regex", "exactmatch") and text_of(value).lower() in ("true", "false")
            if is_flag and not self._drafts.named_role(column):
                draft.leave_out(f"'{column}' may say how to check the answer: give --column {column}=ROLE")

    def _read_unused(self, column: str, value: Any, draft: Draft) -> None:
        """Report an unused column. Leave the case out if the column seems needed, unless it is marked unused."""
        if not text_of(value):
            return
        self._drafts.note(f"Column '{column}'")
        if column in self._roles:
            return
        or_ignore = f"or --column {column}=unused"
        if names.is_rule(column):
            draft.leave_out(f"'{column}' may be a check: give --column {column}=ROLE, {or_ignore}")
        elif names.is_limit(column):
            how = f"give --column {column}=unused, and set any `budget` or `time_limit` in the project file"
            draft.leave_out(f"'{column}' may be a limit that a run must keep: {how}")
        elif plain(column) in names.TURN_NUMBERS:
            draft.leave_out(f"'{column}' may make it one turn of a conversation: list those under 'turns', {or_ignore}")
        elif plain(column) in names.CHECK_KINDS or modifiers.may_change_checks(column, value):
            draft.leave_out(f"'{column}' may say how to check the answer: use a column for each check, {or_ignore}")
        elif isinstance(value, list | dict) and choices.is_unexplained_label(draft.expectation, draft.prompt):
            draft.leave_out(f"'{column}' may hold the choices: give --column {column}=choices, {or_ignore}")

    def _read_prompt_and_answer(self, case: dict[Role, Fields], draft: Draft) -> None:
        targets = case.pop("expectation", {})
        options = choices.read(case.pop("choices")) if "choices" in case else {}
        if options:
            expected = [choices.expectation(value, key, options, self._readings) for key, value in targets.items()]
        else:
            expected = [self._expectation(value, key, draft) for key, value in targets.items()]
        draft.expectation = "\n\n".join(dict.fromkeys(filter(None, expected)))
        if "context" in case:
            parts = [part for value in case.pop("context").values() for part in cells.items(value)]
            draft.context = "\n\n".join(map(text_of, parts))
        messages.read_input(self._input(case.pop("prompt", {}), draft), draft, self._drafts)
        if instruction := _joined(case.pop("instruction", {})):
            draft.prompt = f"{instruction}\n\n{draft.prompt}" if draft.prompt else instruction
        if options and draft.prompt:
            draft.prompt = choices.in_prompt(draft.prompt, options)
        if "turns" in case or "goal" in case:
            self._read_conversation(case.pop("turns", {}), _joined(case.pop("goal", {})), draft)

    def _input(self, given: Fields, draft: Draft) -> object:
        if len(set(map(text_of, given.values()))) > 1:
            return labelled(given)
        cell = next(iter(given.values()), "")
        value = cells.parsed(cell)
        if value is cell and isinstance(cell, str):
            return cell
        if messages.chat_in(value):
            return value
        # Send JSON text to the agent unchanged, unless it has a prompt key such as `question`.
        if not isinstance(value, dict) or (isinstance(cell, str) and not any(map(names.is_prompt, value))):
            return cell
        return messages.without_answer(value, draft, self._drafts)

    def _expectation(self, cell: Any, column: str, draft: Draft) -> str:
        value = cells.parsed(cell)
        if value is cell and isinstance(cell, str):
            return text_of(cell)
        if chat := messages.chat_in(value):
            return messages.roles_and_texts(chat, draft, self._drafts)[-1][1]
        if isinstance(value, dict) and len(value) == 1 and names.is_answer(*value):
            return text_of(*value.values())
        if plain(column) in _ANY_ANSWER_COLUMNS:
            value = value.get("text", value) if isinstance(value, dict) else value
            if isinstance(value, list) and (cell is value or all(type(item) is str for item in value)):
                answers = list(dict.fromkeys(filter(None, map(text_of, value))))
                return "\n- ".join(["Any one of these answers:", *answers]) if len(answers) > 1 else "".join(answers)
        return text_of(cell) if text_of(value) else ""

    def _read_conversation(self, turns: Fields, goal: str, draft: Draft) -> None:
        said = [draft.prompt] if draft.prompt else []
        for turn in (turn for value in turns.values() for turn in listed(cells.parsed(value))):
            if not isinstance(turn, dict):
                turn = {"role": "user", "content": turn}
            if turn.get("role") == "user":
                said.append(text_of(turn.get("content")))
            else:
                self._drafts.note("Recorded replies in 'turns'", draft.place)
        if goal:
            draft.extra["user"] = {"goal": goal}
            if not said:
                said = ["Hello."]
                self._drafts.note("A conversation with no first message, opened with 'Hello.'", draft.place)
        if said:
            draft.prompt, draft.extra["turns"] = said[0], said[1:]

    def _read_check(self, role: Role, column: str, value: Any, draft: Draft) -> None:
        match role:
            case "rubric":
                for rubric in cells.items(value):
                    draft.rubric(text_of(rubric))
            case "contains" | "not_contains":
                for phrase in cells.phrases(value, column, self._drafts.has_cells):
                    draft.check(role, phrase)
            case "matches":
                for pattern in cells.patterns(value, column):
                    draft.check(role, pattern)
            case "equals" if isinstance(value, list) and len(value) > 1:
                raise NoEquivalent(f"'{column}' holds a list, which may be the answer or a choice of answers")
            case "equals":
                for answer in listed(value):
                    draft.equals(answer)
            case "tool_called":
                tools.expect(tools.read(value, draft, self._drafts), draft)
            case "tool_not_called":
                for name, arguments in tools.read_forbidden(value, draft, self._drafts):
                    draft.check(role, name, arguments=arguments)


def _refuse_placeholders(given: Fields, row: Fields) -> None:
    for column, value in given.items():
        if isinstance(value, str) and "{{" in value:
            for name in _PLACEHOLDER.findall(value):
                if plain(name) in map(plain, row):
                    raise NoEquivalent(f"'{column}' refers to the column '{name.strip()}', and a cell is no template")


def _joined(given: Fields) -> str:
    return "\n".join(filter(None, map(text_of, given.values())))
