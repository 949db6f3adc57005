"""Assigns a role to each column of a file, and refuses to guess where the names are ambiguous."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from jurat_domain.authoring.tables import CHOICE_READINGS, Role
from jurat_domain.refusals import Refusal
from jurat_domain.text import first_few, shorten
from jurat_formats.cases import names
from jurat_formats.cases.drafts import Drafts
from jurat_formats.cases.names import plain
from jurat_formats.cases.values import Fields, text_of

Columns = dict[Role, list[str]]

NO_PROMPT = "name the column with the prompts 'prompt', 'input' or 'question', or give --column NAME=prompt"


def assign(rows: Sequence[Fields], keys: Sequence[str], defaults: Mapping[str, Role], drafts: Drafts) -> Columns:
    """Take each column's role from `--column`, else from the format's `defaults`, else from the column's name."""
    columns: Columns = defaultdict(list)
    free = []  # Columns with no role yet.
    for key in keys:
        if role := drafts.named_role(key) or defaults.get(plain(key)):
            columns[role].append(key)
        else:
            free.append(key)
    for role, found in _by_name(free, columns).items():
        columns[role] += found
    if not columns["prompt"]:
        columns["prompt"] = _prompts(rows, free, has_instruction=bool(columns["instruction"]))
    if not columns["choices"]:
        columns["choices"] = _choice_columns(free)
    taken = {key for found in columns.values() for key in found}
    free = [key for key in free if key not in taken]
    if not any(columns[role] for role in ("expectation", *CHOICE_READINGS)):
        columns["expectation"] = _expectations(rows, free, has_choices=bool(columns["choices"]))
    if rows and not (columns["prompt"] or columns["instruction"] or columns["turns"] or columns["goal"]):
        raise Refusal(f"has no prompt among {shorten(', '.join(keys), 200)}: {NO_PROMPT}")
    roles = {key: role for role, found in columns.items() for key in found}
    for key in keys:
        drafts.report(key, roles.get(key, "unused"))
    return columns


def _by_name(free: Sequence[str], named: Columns) -> Columns:
    """Assign roles by column name. Only the best-ranked column gets `id` or `name`; other roles may repeat."""
    found: Columns = defaultdict(list)
    known = [key for key in free if plain(key) in names.ROLES]
    for key in sorted(known, key=lambda key: names.ROLES[plain(key)]):
        role = names.ROLES[plain(key)][0]
        if role not in ("id", "name") or not (found[role] or named[role]):
            found[role].append(key)
    return found


def _prompts(rows: Sequence[Fields], free: Sequence[str], has_instruction: bool) -> list[str]:
    found = [key for key in free if plain(key) in names.PROMPTS]
    if not found and not has_instruction:
        found = [key for key in free if plain(key) in names.LESSER_PROMPTS]
    if _values_differ(rows, found):
        raise Refusal(
            f"the prompt may be in {_quoted(found)}: give --column {found[0]}=prompt, or the same for another, "
            "or for each that is a part of the prompt"
        )
    return found


def _choice_columns(free: Sequence[str]) -> list[str]:
    found = [key for key in free if names.option_label(key)]
    labels = set(map(names.option_label, found))
    return found if {"A", "B"} <= labels or {"1", "2"} <= labels or {"0", "1"} <= labels else []


def _expectations(rows: Sequence[Fields], free: Sequence[str], has_choices: bool) -> list[str]:
    def among(known: frozenset[str]) -> list[str]:
        return [key for key in free if plain(key) in known]

    found = [key for key in free if names.is_expectation(key)]
    others = []
    if not found:
        found = among(names.REFERENCES | names.ANSWERS) or among(names.OUTPUTS)
        if not found and has_choices:
            found = among(names.LABELS)
        others = [key for key in _other_answers(free, found) if any(text_of(row.get(key)) for row in rows)]
    if others or _values_differ(rows, found):
        keys = found + others
        raise Refusal(
            f"the names do not tell whether {_quoted(keys)} holds the correct answer, an earlier reply or a label: "
            f"give --column {keys[0]}=expectation for the correct answer, or --column {keys[0]}=unused"
        )
    return found


def _other_answers(free: Sequence[str], found: Sequence[str]) -> list[str]:
    if not found:
        return [key for key in free if plain(key) in names.REPLIES or plain(key) == "label"]
    if all(plain(key) in names.REFERENCES for key in found):
        return []
    # Next to `answer`, `response` is a recorded reply. Next to `output`, `response` may be the correct answer.
    outranked = frozenset() if plain(found[0]) in names.OUTPUTS else names.OUTPUTS | names.REPLIES
    others = [key for key in free if key not in found and plain(key) not in outranked and not names.is_recorded(key)]
    return [key for key in others if names.is_answer(key) or plain(key) in names.GRADES]


def _values_differ(rows: Sequence[Fields], keys: Sequence[str]) -> bool:
    return len(keys) > 1 and any(len({text_of(row.get(key)) for key in keys} - {""}) > 1 for row in rows)


def _quoted(keys: Sequence[str]) -> str:
    *first, last = (f"'{shorten(key, 80)}'" for key in keys)
    return f"{first_few(first)} or {last}" if first else last
