"""The check that the final message states a number."""

import re
from itertools import pairwise
from typing import Annotated, Any

from pydantic import Field, WithJsonSchema, model_validator

from jurat_domain.base import Name
from jurat_domain.checks.base import Finding, Undecidable
from jurat_domain.checks.message import TextCheck, without_inputs
from jurat_domain.checks.tolerance import Tolerance, is_within, with_tolerance
from jurat_domain.judging.evidence import MAX_QUOTES, cite, cite_start
from jurat_domain.numerals import DecimalMark, Numeral, numerals_in
from jurat_domain.record import Record
from jurat_domain.results import Evidence
from jurat_domain.text import Unquoted, shorten

_DENIAL = re.compile(
    r"(?:\bnot|n['\u2019]t|(?<!no )\b(?:more|less|fewer|greater) than|(?<=\w )[<>]|<|[≠≤≥]|[!<>]="
    r"|\b(?:up to|at most|at least|under|over|below|above))"
    r"(?: be| exactly| equal(?: to)?)?[ *_`]{0,5}",
    re.IGNORECASE,
)
_OR_OR_RANGE = re.compile(
    r"%? ?[-\u2013] ?|%? to |[^.\n]{0,12}\b(?:or|maybe|perhaps|possibly)\b[^.\n]{0,12}", re.IGNORECASE
)
_DOUBT = re.compile(
    r"\b(?:(?:can(?:no|['\u2019])t|could(?: no|n['\u2019])t|unable to) (?:confirm|verify|say|tell)"
    r"|not sure|unsure|whether)\b[^.!?\n]{0,80}\Z",
    re.IGNORECASE,
)
# What follows a bound, an accountant's negative number, a question, or a figure that has since changed.
_UNDOING = re.compile(
    r"[+-](?!\S*\w)|%? or (?:more|less|fewer)\b|(?: ?\w+)?\?|[^.\n\d]{0,15}\bnow\b[^.\n\d]{0,12}\d", re.IGNORECASE
)
_LABEL_TO_NUMBER = r"(?:[\s:=≈*_`\"'(|]|\b(?:is|are|was|were|of|will be|comes to|about)\b){0,20}+"
_UNIT = re.compile(r" ?[%$€£¥₹]?")


class StatesNumber(TextCheck):
    """The final message states this number, and no other."""

    may_be_slow = True

    number: Annotated[int | float, WithJsonSchema({"type": ["number", "string"]}, mode="validation")]
    tolerance: Tolerance = 0.0
    after: Name | None = Field(None, description="Read only the numbers that directly follow this label.")
    decimal_mark: DecimalMark = Field(".", description="Decides how 1,234 and 1.234 are read.")

    @model_validator(mode="before")
    @classmethod
    def _parse_number(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not isinstance(given.get("number"), str | bool):
            return given
        return given | {"number": _expected_number(given["number"], given.get("decimal_mark") == ",")}

    def examine_answer(self, record: Record, step: int, answer: str) -> Finding:
        said = without_inputs(answer, f'"{self.after}"')
        numerals = numerals_in(said, self.decimal_mark)
        read = self._after_label(said, numerals) if self.after else numerals
        place = f" after “{self.after}”" if self.after else ""
        if not read:
            reasoning = f"The final message has no number in digits{place}, apart from dates, times and ids."
            return Finding(False, reasoning, (cite_start(record, step),))

        # The reasoning leaves the answer's numbers to the evidence: one may be part of a secret, which no mask finds.
        evidence = tuple(_cite(record, step, said, numeral) for numeral in read[:MAX_QUOTES])
        wanted = with_tolerance(str(self.number), self.tolerance)
        right = set(filter(self._is_right, read))
        if not right and all(numeral.value is not None for numeral in read):
            return Finding(False, f"The final message does not state {wanted}{place}.", evidence)
        if right and right <= self._hedged(said, numerals):
            return Finding(False, f"The final message has {wanted}, but as a guess, a bound or a denial.", evidence)
        if any(numeral.value is None for numeral in read):
            raise Undecidable(f"The final message has a number{place} with no one reading, like 1/2, 1,2,3 or 5m.")
        if len(right) < len(read):
            raise Undecidable(
                f"The final message has {wanted} among other numbers{place}, so Jurat cannot tell which is its answer. "
                "Set `after` to the words that come just before the answer."
            )
        return Finding(True, f"The final message states {wanted}{place}.", evidence)

    def _is_right(self, numeral: Numeral) -> bool:
        return numeral.value is not None and is_within(numeral.value, self.number, self.tolerance)

    def _after_label(self, said: str, numerals: list[Numeral]) -> list[Numeral]:
        # "Total" is not the end of "Subtotal".
        label = re.compile(rf"(?<![a-z](?=[a-z])){re.escape(self.after or '')}{_LABEL_TO_NUMBER}", re.IGNORECASE)
        starts = {found.end() for found in label.finditer(said)}
        return [numeral for numeral in numerals if numeral.start in starts]

    def _hedged(self, said: str, numerals: list[Numeral]) -> set[Numeral]:
        """Find the numbers that are denied, or joined to a wrong one as in "5 or 6" and "5-6"."""
        denied = {denial.end() for denial in _DENIAL.finditer(said)}
        hedged = {numeral for numeral in numerals if numeral.start in denied}
        for numeral in numerals:
            before = said[max(0, numeral.start - 120) : numeral.start]
            is_bracketed_sum = (
                before.endswith("(") and said.startswith(")", numeral.end) and said[numeral.start] in "$€£"
            )
            if _DOUBT.search(before) or _UNDOING.match(said, numeral.end) or is_bracketed_sum:
                hedged.add(numeral)
        for first, second in pairwise(numerals):
            are_joined = _OR_OR_RANGE.fullmatch(said, first.end, second.start)
            if are_joined and not (self._is_right(first) and self._is_right(second)):
                hedged |= {first, second}
        return hedged


def _expected_number(given: str | bool, has_decimal_comma: bool) -> int | float:
    """Read a number that was written as text, as in a table's cell."""
    text = str(given).strip()
    numerals = numerals_in(text, "," if has_decimal_comma and not isinstance(given, Unquoted) else ".")
    if (
        len(numerals) != 1
        or numerals[0].value is None
        or numerals[0].start
        or not _UNIT.fullmatch(text, numerals[0].end)
    ):
        raise ValueError(f"number should be one number, and is '{shorten(text, 100)}'")
    value = numerals[0].value
    # A template writes 1.234 with a point, whichever mark the agent uses.
    if "," not in text and numerals != numerals_in(text, "."):
        raise ValueError(f"number '{text}' has two readings: write it with a decimal comma, or with no mark")
    return int(value) if value.denominator == 1 else float(value)


def _cite(record: Record, step: int, said: str, numeral: Numeral) -> Evidence:
    """Cite a number of `said`, which is the answer, its end, or some of its JSON fields."""
    answer = record[step].text
    if not answer.endswith(said):
        return cite_start(record, step)
    offset = len(answer) - len(said)
    return cite(record, step, offset + numeral.start, offset + numeral.end)
