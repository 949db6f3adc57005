"""Normalize ("fold") text for comparison, and map positions back to the original."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable
from functools import partial

import regex

Span = tuple[int, int]
Fold = Callable[[str], str]

_ACCENTS = "\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\ufe20-\ufe2f"
_ACCENT = re.compile(f"[{_ACCENTS}]")
_SPACE = re.compile("[\xa0\u2000-\u200a\u202f\u205f\u3000]")
_HYPHEN = re.compile("[\u2010\u2011]")
_APOSTROPHE = re.compile("[\u2019\u02bc]")
# Hints for layout. Joiners and overrides of direction are not among them, since they change what a reader sees.
_LAYOUT = re.compile("[\xad\u200b\u200e\u200f\u2060\ufe0e\ufe0f\ufeff]")
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}]+")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_NO_EXPONENT_OR_FRACTION = re.compile("[^²³¹¼-¾\u2070\u2074-\u2079\u2080-\u2089\u2150-\u215f]+")
# A block ends before an ASCII character, where no fold joins two characters.
_BLOCK = re.compile(r".{1,2000}[^\x00-\x7f]*\n?", re.DOTALL)


def composed(text: str) -> str:
    """Apply NFC, which encodes each accented letter in one way."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def fold_typography(text: str) -> str:
    """Apply NFC, make spaces, hyphens, apostrophes and line ends plain, and drop layout hints."""
    text = text.replace("\r\n", "\n")
    if text.isascii():
        return text
    spaced = _SPACE.sub(" ", _LAYOUT.sub("", text))
    return composed(_APOSTROPHE.sub("'", _HYPHEN.sub("-", spaced)))


def fold_lookalikes(text: str) -> str:
    """Fold typography, wide, styled and struck-out letters (NFKC) and curly quotes. Drop all that is invisible."""
    text = _COLOUR.sub("", text) if "\x1b" in text else text
    if text.isascii():
        return fold_typography(text)
    visible = _INVISIBLE.sub("", text)
    plain = _NO_EXPONENT_OR_FRACTION.sub(lambda run: unicodedata.normalize("NFKC", run[0]), visible)
    straight = plain.replace("\u2018", "'").replace("\u201c", '"').replace("\u201d", '"')
    return _ACCENT.sub("", fold_typography(straight))


def is_blank(text: str) -> bool:
    return not (text if text.isascii() else _INVISIBLE.sub("", text)).strip()


def fold_for(wanted: str, fold: Fold, ignore_case: bool) -> Fold:
    """Choose the fold for a search. Symbols alone, such as a zero-width space, are searched for literally."""
    if not any(character.isalpha() or character.isdecimal() for character in wanted) or not fold(wanted):
        fold = composed
    return partial(_without_case, fold) if ignore_case else fold


def _without_case(fold: Fold, text: str) -> str:
    text = fold(text)
    if text.isascii():
        return text.lower()
    # Turkish pairs I with a dotless i, and a dotted I with i.
    return composed(unicodedata.normalize("NFD", text).casefold().replace("i\u0307", "i").replace("ı", "i"))


def find(wanted: str, text: str, fold: Fold) -> Span | None:
    """Find `wanted`, which is folded already, in the text. The span counts in the text as it was given."""
    folded = fold(text)
    start = folded.find(wanted)
    while start >= 0 and _ACCENT.match(folded, start + len(wanted)):
        start = folded.find(wanted, start + 1)
    return original_span(text, fold, (start, start + len(wanted))) if start >= 0 else None


def original_span(text: str, fold: Fold, span: Span) -> Span:
    """Map a span of the folded text to the original."""
    if text.isascii() and "\r" not in text and "\x1b" not in text:
        return span
    return _around(text, fold, span[0])[0], _around(text, fold, span[1])[1]


def _around(text: str, fold: Fold, position: int) -> Span:
    """Map a folded position to the original ones on each side. They differ inside a character that expands."""
    for block in _BLOCK.finditer(text):
        length = len(fold(block[0]))
        if position < length:
            break
        position -= length
    else:
        return len(text), len(text)
    taken = bisect_right(range(len(block[0])), position, key=lambda end: len(fold(block[0][:end]))) - 1
    before = block.start() + taken
    return before, before if len(fold(block[0][:taken])) == position else before + 1
