"""Collects the cases that readers draft, and turns them into valid scenarios.

A case is imported whole or not at all. Readers report what they cannot convert, and `Drafts` drops such cases.
"""

import hashlib
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

from pydantic import ValidationError

from jurat_domain.authoring.ids import slug, unique
from jurat_domain.authoring.tables import Cases, ReadOptions, Role
from jurat_domain.base import ID
from jurat_domain.limits import MAX_BYTES, MAX_SECONDS, MAX_TEXT
from jurat_domain.refusals import Refusal, TooLarge, suggestion
from jurat_domain.scenario import Scenario
from jurat_domain.text import first_few, shorten
from jurat_formats.cases.names import plain
from jurat_formats.cases.values import Fields, NoEquivalent, require_within_limit, text_of

_ID = re.compile(ID)
_NON_HTTP_URI = re.compile(r"(?!https?:)[a-z][a-z0-9+.-]*://\S+")
_MAX_NOTES = 100
_NO_CODE_FENCE = r"\A(?!\s*```)"


@dataclass(slots=True)
class Draft:
    place: str
    id: str = ""
    name: str = ""
    tags: list[str] = field(default_factory=list)
    prompt: str = ""
    context: str = ""
    expectation: str = ""
    evaluations: list[Fields] = field(default_factory=list)
    extra: Fields = field(default_factory=dict)  # Other Scenario fields.
    reasons_left_out: list[str] = field(default_factory=list)

    def leave_out(self, reason: str) -> None:
        self.reasons_left_out.append(reason)

    def check(self, kind: str, value: object, /, **options: object) -> None:
        self.evaluations.append({"id": kind.replace("_", "-"), "check": {kind: value, **options}})

    def equals(self, value: object) -> None:
        if not isinstance(value, str):
            self.fits({"const": value})
        elif text_of(value):
            self.check("equals", text_of(value))
        else:
            raise NoEquivalent("an empty answer is expected")

    def fits(self, schema: Fields) -> None:
        """Require JSON that fits the schema, with no code fence around it. `json_schema` alone allows a fence."""
        self.check("json_schema", schema)
        self.forbid_code_fence()

    def forbid_code_fence(self) -> None:
        self.evaluations.append({"id": "no-code-fence", "check": {"matches": _NO_CODE_FENCE}})

    def limit_time(self, seconds: Fraction) -> None:
        if not 0 < seconds <= MAX_SECONDS:
            raise NoEquivalent("with a time that is out of range")
        self.extra["time_limit"] = min(float(seconds), self.extra.get("time_limit", MAX_SECONDS))

    def ask(self, question: str, **options: object) -> None:
        self.evaluations.append({"id": "rubric", "judging_instructions": question, **options})

    def rubric(self, text: str, **options: object) -> None:
        is_question = text.rstrip().endswith("?")
        self.ask(text if is_question else f"Does the agent's answer meet this requirement?\n{text}", **options)


class Drafts:
    def __init__(self, format: str, options: ReadOptions, folder: Path | None) -> None:
        self.format, self.options, self.folder = format, options, folder
        self.has_cells = format in ("csv", "tsv", "xlsx")
        """True for tables, where lists and nulls arrive as text."""
        self.named = {plain(column): role for column, role in options.roles().items()}
        self.variables: set[str] = set()
        """If the rows are for templates: the variables that those use, by which the header is found."""
        self.titles: list[str] = []
        self.files: list[str] = []
        """Files that the imported file refers to, and that were read."""
        self.accepted_roles: tuple[Role, ...] = ()
        """The roles that the user can give to this file's columns."""
        self._columns: dict[str, dict[str, None]] = defaultdict(dict)
        self._drafts: list[Draft] = []
        self._notes: dict[str, dict[str, None]] = defaultdict(dict)
        self._characters = 0

    def named_role(self, column: str) -> Role | None:
        return self.named.get(plain(column))

    def report(self, column: str, use: str) -> None:
        """Record a column, and what it was used for."""
        uses = self._columns[column]
        if use != "unused":
            uses[use] = None

    def lose_assertion(self, draft: Draft, kind: str, detail: str) -> None:
        assertion = f"'{kind}' ({detail})" if detail else f"'{kind}'"
        if kind in self.options.skip_assertion:
            self.note(f"Assertion {assertion}, skipped as asked", draft.place)
        else:
            draft.leave_out(f"the assertion {assertion} has no equivalent (--skip-assertion {kind} drops it)")

    def new(self, place: str) -> Draft:
        require_within_limit(len(self._drafts) + 1)
        self._drafts.append(Draft(place))
        return self._drafts[-1]

    def count_characters(self, characters: int) -> None:
        """Enforce a total size limit, since templates and defaults can make a small file's cases huge."""
        self._characters += characters
        if self._characters > 2 * MAX_BYTES:
            raise TooLarge(f"its cases come to more than the limit of {2 * MAX_BYTES // 1_000_000} MB")

    def note(self, what: str, place: str = "") -> None:
        self._notes[shorten(what, 300)][place] = None

    def note_unused(self, kind: str, values: Fields, used: tuple[str, ...], place: str = "") -> None:
        for key, value in values.items():
            if key not in used and value not in (None, "", [], {}):
                self.note(f"{kind} '{key}'", place)

    def cases(self) -> Cases:
        self._require_named_columns()
        drafts = [draft for draft in self._drafts if self._usable(draft)]
        if not drafts:
            raise Refusal("has no case that can be imported", *self._left_out()[:10])
        contexts = {draft.context for draft in drafts}
        shared = contexts.pop() if len(contexts) == 1 else ""
        if len(shared) > MAX_TEXT:
            raise TooLarge(f"{drafts[0].place}: the context is longer than the limit of {MAX_TEXT:,} characters")
        ids = unique([draft.id if _ID.fullmatch(draft.id) else _derive_id(draft) for draft in drafts])
        for draft, id in zip(drafts, ids, strict=True):
            if draft.id and draft.id != id:
                self.note("An id that is repeated or not valid, replaced", draft.place)
            if draft.context and not shared:
                draft.prompt = f"{draft.context}\n\n{draft.prompt}"
        scenarios = list(map(_scenario, drafts, ids))
        return Cases(
            format=self.format,
            scenarios=scenarios,
            context=shared or None,
            columns={column: " and ".join(uses) or "unused" for column, uses in self._columns.items()},
            files=self.files,
            left_out=self._left_out(),
        )

    def _require_named_columns(self) -> None:
        known = set(map(plain, self._columns))
        for column, role in self.options.roles().items():
            if role not in self.accepted_roles:
                raise Refusal(f"--column {column}={role} does not apply to this {self.format} file")
            if plain(column) not in known:
                raise Refusal(f"has no column '{column}'{suggestion(column, self._columns)}")

    def _usable(self, draft: Draft) -> bool:
        if _NON_HTTP_URI.fullmatch(draft.prompt):
            draft.leave_out("the prompt only refers to one that is kept elsewhere")
        if draft.reasons_left_out:
            for reason in draft.reasons_left_out:
                self.note(f"Not imported, because {reason}", draft.place)
        elif not draft.prompt:
            self.note("Not imported, with no prompt", draft.place)
        elif not draft.expectation and not draft.evaluations:
            self.note("Not imported, with nothing to judge", draft.place)
        else:
            return True
        return False

    def _left_out(self) -> list[str]:
        notes = sorted(self._notes.items(), key=lambda note: not note[0].startswith("Not imported"))
        lines = []
        for what, places in notes[:_MAX_NOTES]:
            named = [place for place in places if place]
            lines.append(f"{what}: {first_few(named)}" if named else what)
        if len(notes) > _MAX_NOTES:
            lines.append(f"And {len(notes) - _MAX_NOTES:,} more kinds of thing")
        return lines


def _derive_id(draft: Draft) -> str:
    """Derive an id from the case's content, so that a new row changes no other row's id."""
    title = draft.id or draft.name
    if title and title.isascii() and (made := slug(title, 100)):
        return made
    source = unicodedata.normalize("NFC", title or draft.prompt + (str(draft.extra) if draft.extra else ""))
    return f"{slug(source, 32) or 'case'}-{hashlib.sha256(source.encode()).hexdigest()[:8]}"


def _scenario(draft: Draft, id: str) -> Scenario:
    given = {"name": shorten(draft.name, 500), "prompt": draft.prompt, "expectation": draft.expectation}
    fields: Fields = {key: value for key, value in given.items() if value}
    if draft.evaluations:
        ids = unique([evaluation["id"] for evaluation in draft.evaluations])
        fields["evaluations"] = [e | {"id": id} for e, id in zip(draft.evaluations, ids, strict=True)]
    try:
        return Scenario.model_validate({"id": id, "tags": draft.tags, **fields, **draft.extra})
    except ValidationError as error:
        raise Refusal(*(f"{draft.place}: {fault}" for fault in Refusal.of(error.errors()).faults)) from None
