"""Tells whether two prompts or questions say the same, apart from case, spacing and punctuation."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

import regex

from jurat_domain.scenario import Scenario
from jurat_domain.scenario_pages import Page, PagedScenarios

_NOT_LETTERS = re.compile(r"\W+")
_DASH = regex.compile(r"(?!-)\p{Dash}")
_MARKS = r"\s\p{Dash}\p{Quotation_Mark}\p{Terminal_Punctuation}\p{Cf}¿¡·・〈〉《》【】〔〕"
_MARKS_IN_A_ROW = regex.compile(rf"(?P<before>\w?)(?P<marks>[{_MARKS}]+)(?=(?P<after>\p{{Sc}}?\d|=)?)")


def wording(text: str | None) -> str:
    """Drop case, spacing and punctuation, but keep the marks that change a number or a formula, as in -5 and 1.5."""
    folded = _DASH.sub("-", _folded(text))
    return _MARKS_IN_A_ROW.sub(_kept, folded) or folded.strip()


def _kept(found: regex.Match[str]) -> str:
    before, marks, after = found["before"], found["marks"], found["after"]
    if not after:
        return before
    if before.isdigit():  # Between two numbers, as in 1 5, 1.5, 1:5 and 1 - 5. In "1, 5" the comma only separates.
        return before + ("-" if "-" in marks else " " if marks[-1].isspace() else marks[-1])
    is_sign = marks[-1] in "-." and (len(marks) > 1 or not before) and not marks.endswith("..")
    return before + (marks[-1] if is_sign or (marks[-1], after) == ("!", "=") else "")


def possible_repeats(known: Sequence[Scenario], prompts: Iterable[str | None]) -> Sequence[Scenario]:
    """Narrow a long list to the scenarios that may repeat one of the prompts, without parsing the others."""
    if not isinstance(known, PagedScenarios):
        return known
    wanted = set(map(_letters_hash, prompts))
    hashes = (each for page in known.pages for each in _letters_hashes(page))
    return [known[position] for position, each in enumerate(hashes) if each in wanted]


@lru_cache(1200)
def _letters_hashes(page: Page) -> list[int]:
    return list(map(_letters_hash, page.prompts()))


def _letters_hash(text: str | None) -> int:
    return hash(_NOT_LETTERS.sub("", _folded(text)))


def _folded(text: str | None) -> str:
    return unicodedata.normalize("NFKC", text or "").casefold()
