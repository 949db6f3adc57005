"""Builds a prompt from a promptfoo test's variables when there is no template, withholding any answers."""

from collections.abc import Sequence

from jurat_formats.cases import names
from jurat_formats.cases.drafts import Drafts
from jurat_formats.cases.promptfoo import assertions
from jurat_formats.cases.promptfoo.variables import VARIABLE, Variables, named_in
from jurat_formats.cases.values import Fields, NoEquivalent, listed, text_of


def prompt_parts(variables: Variables, asserted: Sequence[Fields], drafts: Drafts) -> Fields:
    """Choose the prompt's variables. Convert the assertions first, to fill `variables.used`."""
    values = variables.values
    if named := [name for name in values if drafts.named_role(name) == "prompt"]:
        return {name: variables.value(name) for name in named}

    expected = _expected_texts(asserted)
    expected_names = {found[1].lower() for text in expected if (found := VARIABLE.fullmatch(text))}
    answers = [
        name for name in values if names.is_answer(name) or names.is_demand(name) or name.lower() in expected_names
    ]
    free = [name for name in values if name not in answers and drafts.named_role(name) != "unused"]

    # Keep a variable such as `question` even if an assertion uses it, since a rubric may quote the question.
    questions = [name for name in free if names.is_prompt(name)]
    if not questions:
        checked = _used_by([a for a in asserted if not assertions.is_rubric(text_of(a.get("type")))])
        free = [name for name in free if name.lower() not in checked]
        questions = free if len(free) == 1 else []

    mentioned = _used_by(asserted) | {name.lower() for name in variables.used}
    answer_texts = {_folded(text) for text in (*expected, *(values[name] for name in answers))} - {""}
    ambiguous = [
        name
        for name in free
        if name not in questions and (name.lower() in mentioned or _folded(values[name]) in answer_texts)
    ]
    if ambiguous and not questions:
        raise NoEquivalent(
            f"the variable '{ambiguous[0]}' may be a part of the prompt or the answer: "
            "give --column NAME=prompt for each part of the prompt"
        )

    variables.used = set()
    parts = {name: variables.value(name) for name in free if name not in ambiguous}
    if leaked := sorted(variables.used - parts.keys()):
        raise NoEquivalent(f"the prompt would quote the variable '{leaked[0]}', which may hold the answer")
    return parts


def _expected_texts(asserted: Sequence[Fields]) -> list[str]:
    wanted = [assertion for assertion in asserted if not text_of(assertion.get("type")).startswith("not-")]
    return [text_of(value).strip() for assertion in wanted for value in listed(assertion.get("value"))]


def _used_by(asserted: Sequence[Fields]) -> set[str]:
    return {name.lower() for name in named_in(text_of(list(asserted)))}


def _folded(value: object) -> str:
    return text_of(value).strip().casefold()
