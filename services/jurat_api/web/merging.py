"""Merges what one user typed into a form with what another saved meanwhile.

The fields of a row, such as an evaluation, are named ROW/FIELD. Each row has the field ROW/remove.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import TypeAdapter

from jurat_domain.refusals import Conflict

Fields = dict[str, str]
REMOVED = "on"
"""What a browser sends for a ticked `remove` box."""
_CHECK = ("kind", "text", "within", "options")
"""These fields of a row only make sense together, so they merge as one. A conflict in them is named ROW/text."""


class EditConflict(Conflict):
    """Two users changed one field. `form` has the newer version as its base, so saving it again succeeds."""

    def __init__(self, form: "Form") -> None:
        super().__init__("Someone else changed this while you were editing. Choose which version stays, then save.")
        self.form = form


def normalize(text: str) -> str:
    """Rewrite line ends and NULs as a browser does, so that untouched text compares equal."""
    return re.sub("\r\n?", "\n", text).replace("\0", "\ufffd")


def rows(fields: Fields) -> list[str]:
    return [name.removesuffix("/remove") for name in fields if name.endswith("/remove")]


def row(fields: Fields, name: str) -> Fields:
    return {key.removeprefix(f"{name}/"): text for key, text in fields.items() if key.startswith(f"{name}/")}


def _merged_with(name: str) -> list[str]:
    """List the fields that merge as one with this field, itself among them."""
    row_name, _, field = name.rpartition("/")
    return [f"{row_name}/{each}" for each in _CHECK] if row_name and field in _CHECK else [name]


def _check_of(fields: Fields, row_name: str) -> Fields:
    return {name: fields.get(name, "") for name in _merged_with(f"{row_name}/text")}


@dataclass(frozen=True)
class Form:
    base: Fields
    """What was saved when the page was rendered."""
    typed: Fields
    conflicts: tuple[str, ...] = ()

    @classmethod
    def of(cls, saved: Fields) -> "Form":
        return cls(saved, saved)

    @classmethod
    def read(cls, sent: Mapping[str, object]) -> "Form":
        texts = {name: normalize(text) for name, text in sent.items() if isinstance(text, str)}
        texts.pop("csrf", None)
        texts.pop("once", None)
        base = TypeAdapter(Fields).validate_json(texts.pop("base", "{}"))
        typed = base | {name: text for name, text in texts.items() if not name.startswith("keep:")}
        # A browser does not send an unticked box. Every row sends ROW/kind, so find the rows by that.
        for name in list(typed):
            if name.endswith("/kind"):
                typed.setdefault(name.removesuffix("kind") + "remove", "")
        # After a conflict, `base` is the other user's version, and `keep:FIELD=theirs` chooses it.
        chosen = [name for name in typed if texts.get(f"keep:{name}") == "theirs"]
        theirs = [each for name in chosen for each in _merged_with(name)]
        return cls(base, typed | {name: base.get(name, REMOVED) for name in theirs})

    def merged(self, saved: Fields) -> Fields:
        """Apply the user's changes to what is saved now, or raise EditConflict."""
        mine = {name: text for name, text in self.typed.items() if text != self.base.get(name)}
        clashing = [name for name in mine if name in saved and saved[name] not in (self.base.get(name), mine[name])]
        conflicts = [name for name in clashing if _merged_with(name) == [name]]
        result = saved | mine
        for name in rows(self.base):
            before, typed, now = row(self.base, name), row(self.typed, name), row(saved, name)
            we_removed, they_removed = bool(typed["remove"]), not now
            if we_removed and they_removed:
                result = {key: text for key, text in result.items() if not key.startswith(f"{name}/")}
            elif we_removed and now != before:
                conflicts.append(f"{name}/remove")
            elif they_removed and typed != before:
                conflicts.append(f"{name}/remove")
                result |= {f"{name}/{key}": text for key, text in typed.items()}
        for name in rows(saved):
            before, typed, now = (_check_of(fields, name) for fields in (self.base, self.typed, saved))
            if typed != before and now not in (before, typed):
                conflicts.append(f"{name}/text")
                result |= typed
        if conflicts:
            raise EditConflict(Form(saved, result, tuple(conflicts)))
        return result
