"""What every reader fills in, and the step from there to valid scenarios."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field

from jurat_domain.authoring.ids import slug, unique
from jurat_domain.authoring.tables import Cases
from jurat_domain.base import ID
from jurat_domain.experiment import Scenario
from jurat_domain.limits import MAX_BYTES, MAX_SCENARIOS, MAX_TEXT
from jurat_domain.refusals import Refusal, TooLarge
from jurat_domain.text import first_few, shorten
from jurat_formats.cases.values import Fields, text_of
from jurat_formats.places import blaming_place

_ID = re.compile(ID)
_MAX_NOTES = 100


def require_within_limit(cases: int) -> None:
    if cases > MAX_SCENARIOS:
        raise TooLarge(f"has more than the limit of {MAX_SCENARIOS:,} cases")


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

    def equals(self, value: object) -> None:
        if isinstance(value, str):
            self.check("equals", text_of(value))
        else:
            self.check("json_schema", {"const": value})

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
        require_within_limit(len(self._drafts) + 1)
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
        ids = unique([draft.id if _ID.fullmatch(draft.id) else _made_id(draft) for draft in drafts])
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
        lines = [_with_places(what, list(filter(None, places))) for what, places in notes[:_MAX_NOTES]]
        return lines + [f"And {len(notes) - _MAX_NOTES:,} more kinds of thing"] * (len(notes) > _MAX_NOTES)


def _with_places(what: str, places: list[str]) -> str:
    return f"{what}: {first_few(places)}" if places else what


def _made_id(draft: Draft) -> str:
    """From the case and not its position, so that a new row changes no other's id."""
    if (title := draft.id or draft.name) and title.isascii() and (made := slug(title, 100)):
        return made
    source = unicodedata.normalize("NFC", title or draft.prompt + (str(draft.more) if draft.more else ""))
    return f"{slug(source, 32) or 'case'}-{hashlib.sha256(source.encode()).hexdigest()[:8]}"


def _scenario(draft: Draft, id: str) -> Scenario:
    given = {"name": shorten(draft.name, 500), "prompt": draft.prompt, "expectation": draft.expectation}
    fields: Fields = {key: value for key, value in given.items() if value}
    if draft.evaluations:
        ids = unique([evaluation["id"] for evaluation in draft.evaluations])
        fields["evaluations"] = [e | {"id": id} for e, id in zip(draft.evaluations, ids, strict=True)]
    with blaming_place(draft.place):
        return Scenario.model_validate({"id": id, **fields, **draft.more})
