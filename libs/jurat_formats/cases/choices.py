"""Reads multiple-choice cases. The choices go into the prompt, and a "target" cell names the correct choice."""

import re
from collections.abc import Iterable
from contextlib import suppress
from string import ascii_uppercase
from typing import Any

from jurat_domain.authoring.tables import CHOICE_READINGS, Role
from jurat_domain.refusals import Refusal
from jurat_formats.cases import cells, names
from jurat_formats.cases.values import Fields, NoEquivalent, text_of

Choices = dict[str, str]
"""Each choice's text, by its label."""

_LABEL = re.compile(r"[A-Za-z]|\d{1,2}", re.ASCII)
_LABELLED = re.compile(r"\(?([A-Za-z]|\d{1,2}) ?[.):]\s+(.+)", re.DOTALL | re.ASCII)
_SEPARATORS = (r"\n", r"\|", ";", r",?\s+(?=\(?[B-J][.)]\s)", r",\s")


def read(given: Fields) -> Choices:
    if len(given) == 1:
        return _from_value(cells.parsed(*given.values()))
    labels = [names.option_label(column) or "" for column in given]
    if len(set(labels) - {""}) < len(labels):
        return _from_value(list(given.values()))
    ordered = sorted(zip(labels, given.values(), strict=True), key=lambda pair: (len(pair[0]), pair[0]))
    return {label: text_of(text) for label, text in ordered}


def _from_value(value: Any) -> Choices:
    if isinstance(value, str):
        value = _split(value)
    pairs = _pairs(value)
    # Refuse shapes such as {"Oak": 0, "Pear": 1}, which would reveal the correct choice in the prompt.
    if len(pairs) < 2 or not all(_LABEL.fullmatch(text_of(k)) and isinstance(text, str) for k, text in pairs):
        raise NoEquivalent("the choices are neither a list of texts nor a mapping of labels to texts")
    choices = {text_of(label).upper(): text_of(text) for label, text in pairs}
    if len(choices) < len(pairs):
        raise NoEquivalent("two choices have the same label")
    return choices


def _split(text: str) -> list[str]:
    for separator in _SEPARATORS:
        if len(parts := re.split(separator, text)) > 1:
            return [part.strip() for part in parts if part.strip()]
    return []


def _pairs(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, dict):
        labels, texts = value.get("label"), value.get("text")
        if isinstance(labels, list) and isinstance(texts, list) and len(labels) == len(texts):
            return list(zip(labels, texts, strict=True))
        return list(value.items())
    if not isinstance(value, list) or len(value) > len(ascii_uppercase):
        return []
    if all(isinstance(item, dict) for item in value):
        return [(item.get("label") or item.get("key"), item.get("text") or item.get("value")) for item in value]
    labelled = [found for item in value if (found := _LABELLED.fullmatch(text_of(item)))]
    if len(labelled) == len(value) and "".join(found[1] for found in labelled[:2]).upper() in ("AB", "12"):
        return [(found[1], found[2]) for found in labelled]
    return list(zip(ascii_uppercase, value, strict=False))


def in_prompt(question: str, choices: Choices) -> str:
    lines = [f"{label}. {text}" for label, text in choices.items()]
    if all(line in question for line in lines):
        return question
    return "\n".join([question, "", *lines])


def is_unexplained_label(expectation: str, prompt: str) -> bool:
    """Say whether the expected answer is a letter such as "B" that the prompt never mentions."""
    return len(expectation) == 1 and expectation in "ABCDEFGHIJ" and not re.search(rf"\b{expectation}\b", prompt)


def _readings(target: str, choices: Choices) -> dict[Role, str]:
    """Map each possible reading of `target` (a label, a choice's text, an index from 0 or 1) to the label it picks."""
    found: dict[Role, str] = {}
    labels = list(choices)
    bare = target.strip("(). ").upper()
    labelled = _LABELLED.fullmatch(target)
    if bare in choices:
        found["choice_label"] = bare
    elif labelled and choices.get(labelled[1].upper()) == labelled[2]:
        found["choice_label"] = labelled[1].upper()
    for label, text in choices.items():
        if text.casefold() == target.casefold():
            found["choice_text"] = label
    if index := re.fullmatch(r"(\d{1,2})(?:\.0)?", target):
        number = int(index[1])
        if number < len(labels):
            found["choice_from_0"] = labels[number]
        if 1 <= number <= len(labels):
            found["choice_from_1"] = labels[number - 1]
    return found


def fitting_readings(rows: Iterable[tuple[Fields, object]]) -> set[Role]:
    """Find the readings that fit every row. For example, a target of 0 in any row rules out counting from 1."""
    fitting = set(CHOICE_READINGS)
    for given, target in rows:
        with suppress(NoEquivalent):
            if given and (found := _readings(text_of(target), read(given))):
                fitting &= found.keys()
    return fitting - {"choice_from_0", "choice_from_1"} if "choice_label" in fitting else fitting


def expectation(target: Any, column: str, choices: Choices, readings: set[Role]) -> str:
    """Return the correct choice as its label and text, such as "B. Pear"."""
    listed = cells.parsed(target)
    if isinstance(listed, list) and target not in choices.values():
        if len(listed) != 1:
            raise NoEquivalent(f"'{column}' lists several choices, of which one or all may be wanted")
        [target] = listed
    text = text_of(target)
    found = _readings(text, choices)
    labels = {label for reading, label in found.items() if reading in readings or not readings}
    if len(labels) > 1:
        options = " or ".join(f"--column {column}={reading} (choice {label})" for reading, label in found.items())
        raise Refusal(f"'{text}' in '{column}' may name more than one choice: give {options}")
    if labels:
        [label] = labels
        return f"{label}. {choices[label]}"
    if " " not in text:
        raise NoEquivalent(f"'{column}' names none of the choices")
    return text  # A target of several words describes a good answer.
