"""What every reader fills in, and the step from there to valid scenarios."""

import hashlib
import json
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from jurat_domain.base import ID, as_typed
from jurat_domain.cases import Cases
from jurat_domain.experiment import Scenario
from jurat_domain.limits import MAX_BYTES, MAX_SCENARIOS, MAX_TEXT
from jurat_domain.refusals import Refusal, TooLarge
from jurat_domain.text import shorten

Fields = dict[str, Any]
_ID = re.compile(ID)
_NOT_ID = re.compile(r"[^a-z0-9]+")
_MAX_NOTES = 100


def text_of(value: object) -> str:
    """Text and numbers as they were typed, and anything larger as JSON."""
    if isinstance(value, list | dict):
        return json.dumps(as_typed(value), ensure_ascii=False) if value else ""
    text = "" if value is None else json.dumps(value) if isinstance(value, bool) else str(value)
    return "" if text.isspace() else text


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value or text_of(value) else []


def mapping(value: object, place: str) -> Fields:
    if value is not None and not isinstance(value, dict):
        raise Refusal(f"{place} should be a mapping of keys to values")
    return value or {}


def labelled(values: Fields) -> str:
    """Named inputs as one message."""
    if len(values) == 1:
        return text_of(*values.values())
    return "\n".join(f"{key}: {text}" for key, value in values.items() if (text := text_of(value)))


@dataclass(slots=True)
class Draft:
    place: str
    id: str = ""
    name: str = ""
    prompt: str = ""
    context: str = ""
    expectation: str = ""
    evaluations: list[Fields] = field(default_factory=list)
    more: Fields = field(default_factory=dict)

    def check(self, kind: str, value: object, **options: object) -> None:
        self.evaluations.append({"id": kind.replace("_", "-"), "check": {kind: value, **options}})

    def ask(self, question: str) -> None:
        self.evaluations.append({"id": "rubric", "judging_instructions": question})

    def rubric(self, text: str) -> None:
        self.ask(text if text.rstrip().endswith("?") else f"Does the agent's answer meet this requirement?\n{text}")


class Drafts:
    def __init__(self, format: str) -> None:
        self.format = format
        self._drafts: list[Draft] = []
        self._notes: dict[str, dict[str, None]] = defaultdict(dict)
        self._characters = 0

    def new(self, place: str) -> Draft:
        if len(self._drafts) >= MAX_SCENARIOS:
            raise TooLarge(f"has more than the limit of {MAX_SCENARIOS:,} cases")
        self._drafts.append(draft := Draft(place))
        return draft

    def spend(self, characters: int) -> None:
        """Templates and defaults can make a small file's cases huge."""
        self._characters += characters
        if self._characters > 2 * MAX_BYTES:
            raise TooLarge(f"its cases come to more than the limit of {2 * MAX_BYTES // 1_000_000} MB")

    def note(self, what: str, place: str = "") -> None:
        self._notes[shorten(what, 200)][place] = None

    def note_rest(self, kind: str, values: Fields, used: tuple[str, ...], place: str = "") -> None:
        for key, value in values.items():
            if key not in used and value not in (None, "", [], {}):
                self.note(f"{kind} '{key}'", place)

    def cases(self) -> Cases:
        drafts = [draft for draft in self._drafts if self._usable(draft)]
        if not drafts:
            raise Refusal("has no case with a prompt and something to judge", *self._left_out()[:10])
        contexts = {draft.context for draft in drafts}
        shared = contexts.pop() if len(contexts) == 1 else ""
        if len(shared) > MAX_TEXT:
            raise TooLarge(f"{drafts[0].place}: the context is longer than the limit of {MAX_TEXT:,} characters")
        ids = _unique([draft.id if _ID.fullmatch(draft.id) else _made_id(draft) for draft in drafts])
        for draft, id in zip(drafts, ids, strict=True):
            if draft.id and draft.id != id:
                self.note("An id that is repeated or not valid, replaced", draft.place)
            if draft.context and not shared:
                draft.prompt = f"{draft.context}\n\n{draft.prompt}"
        scenarios = list(map(_scenario, drafts, ids))
        return Cases(format=self.format, scenarios=scenarios, context=shared or None, left_out=self._left_out())

    def _usable(self, draft: Draft) -> bool:
        if not draft.prompt:
            self.note("Not imported, with no prompt", draft.place)
        elif not draft.expectation and not draft.evaluations:
            self.note("Not imported, with nothing to judge", draft.place)
        else:
            return True
        return False

    def _left_out(self) -> list[str]:
        notes = sorted(self._notes.items(), key=lambda note: not note[0].startswith("Not imported"))
        lines = [what + _places([place for place in places if place]) for what, places in notes[:_MAX_NOTES]]
        return lines + [f"And {len(notes) - _MAX_NOTES:,} more kinds of thing"] * (len(notes) > _MAX_NOTES)


def _places(places: list[str]) -> str:
    more = f" and {len(places) - 5:,} more" if len(places) > 5 else ""
    return f": {', '.join(places[:5])}{more}" if places else ""


def _made_id(draft: Draft) -> str:
    """From the case and not its position, so that a new row changes no other's id."""
    if (title := draft.id or draft.name) and title.isascii() and (slug := _slug(title, 100)):
        return slug
    source = unicodedata.normalize("NFC", title or draft.prompt + (str(draft.more) if draft.more else ""))
    return f"{_slug(source, 32) or 'case'}-{hashlib.sha256(source.encode()).hexdigest()[:8]}"


def _slug(text: str, length: int) -> str:
    plain = unicodedata.normalize("NFKD", text[:length]).encode("ascii", "ignore").decode()
    return _NOT_ID.sub("-", plain.lower())[:length].strip("-")


def _unique(wanted: list[str]) -> list[str]:
    taken, ids = set(wanted), []
    if len(taken) == len(wanted):
        return wanted
    seen: Counter[str] = Counter()
    for base in wanted:
        id = base
        seen[base] += 1
        while seen[base] > 1 and (id := f"{base[:120]}-{seen[base]}") in taken:
            seen[base] += 1
        taken.add(id)
        ids.append(id)
    return ids


def _scenario(draft: Draft, id: str) -> Scenario:
    given = {"name": shorten(draft.name, 500), "prompt": draft.prompt, "expectation": draft.expectation}
    fields: Fields = {key: value for key, value in given.items() if value}
    if draft.evaluations:
        ids = _unique([evaluation["id"] for evaluation in draft.evaluations])
        fields["evaluations"] = [e | {"id": id} for e, id in zip(draft.evaluations, ids, strict=True)]
    try:
        return Scenario.model_validate({"id": id, **fields, **draft.more})
    except ValidationError as error:
        raise Refusal(*(f"{draft.place}: {fault}" for fault in Refusal.of(error.errors()).faults)) from None
