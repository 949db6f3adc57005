"""How a text changed, word by word."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from posixpath import commonprefix
from typing import Literal, NamedTuple

CONTEXT_CHARACTERS = 60
MAX_PAIRS = 4_000_000
"""If old words times new words exceeds this, skip matching and show the whole passage as replaced."""

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"\s*(?:[^\W\u3040-\u9fff]+|\S)|\s+")


class Piece(NamedTuple):
    kind: Literal["same", "removed", "added"]
    text: str


def word_diff(before: str, after: str) -> list[Piece]:
    pieces: list[Piece] = []
    for piece in _by_lines(before.splitlines(keepends=True), after.splitlines(keepends=True)):
        if pieces and pieces[-1].kind == piece.kind:
            pieces[-1] = Piece(piece.kind, pieces[-1].text + piece.text)
        elif piece.text:
            pieces.append(piece)
    return [_shorten_unchanged(piece, is_first=n == 0, is_last=n == len(pieces) - 1) for n, piece in enumerate(pieces)]


def _by_lines(before: list[str], after: list[str]) -> Iterator[Piece]:
    for change, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        old, new = "".join(before[start:end]), "".join(after[new_start:new_end])
        if change == "equal":
            yield Piece("same", old)
        else:
            yield from _by_words(_WORD.findall(old), _WORD.findall(new))


def _by_words(before: list[str], after: list[str]) -> Iterator[Piece]:
    head = len(commonprefix([before, after]))
    tail = len(commonprefix([before[head:][::-1], after[head:][::-1]]))
    old, new = before[head : len(before) - tail], after[head : len(after) - tail]
    changes = [("replace", 0, len(old), 0, len(new))]
    if len(old) * len(new) <= MAX_PAIRS:
        changes = [*SequenceMatcher(None, old, new).get_opcodes()]
    yield Piece("same", "".join(before[:head]))
    for change, start, end, new_start, new_end in changes:
        yield Piece("same" if change == "equal" else "removed", "".join(old[start:end]))
        if change != "equal":
            yield Piece("added", "".join(new[new_start:new_end]))
    yield Piece("same", "".join(before[len(before) - tail :]))


def _shorten_unchanged(piece: Piece, is_first: bool, is_last: bool) -> Piece:
    if piece.kind != "same" or len(piece.text) <= 3 * CONTEXT_CHARACTERS:
        return piece
    start = "" if is_first else piece.text[:CONTEXT_CHARACTERS]
    end = "" if is_last else piece.text[-CONTEXT_CHARACTERS:]
    return Piece("same", f"{start}…{end}")
