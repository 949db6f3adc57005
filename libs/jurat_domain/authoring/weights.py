"""Whether a document really gives the weight that a model read in it."""

import re
from math import isclose

MAX_GAP_AFTER_QUOTE = 30

_COUNTING = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_WORDS = {word: float(n) for n, word in enumerate(_COUNTING, 1)}
_WORDS |= {"half": 0.5, "twice": 2, "double": 2, "thrice": 3, "triple": 3, "quadruple": 4}
_NUMBER = re.compile(
    rf"(?<![\w.,-])x?(?P<digits>[0-9]++(?:[.,][0-9]++)?+)(?![.,][0-9])(?P<percent> ?%)?"
    rf"|\b(?P<word>{'|'.join(_WORDS)})\b",
    re.ASCII,
)
_LIST_MARK = re.compile(r"^[ \t#>-]*[0-9]+[.)](?=\s)", re.MULTILINE)
_MARKUP = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"", "*_`")


def gives_weight(document: str, quote: str, weight: float) -> bool:
    """Whether the document has the quote, with the weight in it or just after it on the same line.

    Numbers are read from the document, since a quote may cut `25` to `2`.
    """
    text, words = _plain(document), _plain(quote).split()
    if not any(character.isalpha() for word in words for character in word):
        return False
    numbers = list(_NUMBER.finditer(text))
    for place in re.finditer(r"\s+".join(map(re.escape, words)), text):
        reach = place.end() + len(text[place.end() : place.end() + MAX_GAP_AFTER_QUOTE].partition("\n")[0])
        inside = [n for n in numbers if n.end() > place.start() and n.start() < place.end()]
        following = [n for n in numbers if place.end() <= n.start() < reach]
        if any(isclose(value, weight) for number in inside + following[:1] for value in _values(number)):
            return True
    return False


def _plain(text: str) -> str:
    return _LIST_MARK.sub("", text.translate(_MARKUP).casefold())


def _values(number: re.Match[str]) -> list[float]:
    if number["word"]:
        return [_WORDS[number["word"]]]
    value = float(number["digits"].replace(",", "."))
    return [value, value / 100] if number["percent"] else [value]
