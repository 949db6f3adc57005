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
# Invisible layout hints. Joiners and direction overrides are left out, since they change what a reader sees.
_LAYOUT = re.compile("[\xad\u200b\u200e\u200f\u2060\ufe0e\ufe0f\ufeff]")
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}]+")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_NO_EXPONENT_OR_FRACTION = re.compile("[^²³¹¼-¾\u2070\u2074-\u2079\u2080-\u2089\u2150-\u215f]+")
# A block ends before an ASCII character, so it folds the same alone as within the text.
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
    """Fold typography, apply NFKC, straighten quotes, and drop invisible characters and stray accents."""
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
    """Choose how to fold for a search. If `wanted` is only symbols, use plain NFC: `fold` might erase them."""
    if not any(character.isalpha() or character.isdecimal() for character in wanted) or not fold(wanted):
        fold = composed
    return partial(_without_case, fold) if ignore_case else fold


def _without_case(fold: Fold, text: str) -> str:
    text = fold(text)
    if text.isascii():
        return text.lower()
    # Treat the Turkish dotted and dotless i as a plain i.
    return composed(unicodedata.normalize("NFD", text).casefold().replace("i\u0307", "i").replace("ı", "i"))


def find(wanted: str, text: str, fold: Fold) -> Span | None:
    """Find the already folded `wanted` in `fold(text)`, and return its span in the original `text`."""
    folded = fold(text)
    start = folded.find(wanted)
    while start >= 0 and _ACCENT.match(folded, start + len(wanted)):
        start = folded.find(wanted, start + 1)
    return original_span(text, fold, (start, start + len(wanted))) if start >= 0 else None


def original_span(text: str, fold: Fold, span: Span) -> Span:
    if text.isascii() and "\r" not in text and "\x1b" not in text:
        return span
    return _original_bounds(text, fold, span[0])[0], _original_bounds(text, fold, span[1])[1]


def _original_bounds(text: str, fold: Fold, position: int) -> Span:
    """Map a folded position to (before, after) in `text`. The two differ within an expansion, as of ß to ss."""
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
