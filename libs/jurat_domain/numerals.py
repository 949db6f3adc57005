"""Find the numbers that a text states in digits, and pass over its dates, times and ids."""

import re
from fractions import Fraction
from typing import Literal, NamedTuple

DecimalMark = Literal[".", ","]

_MAX_LENGTH = 100
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?"
    r"|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?\b(?![.,]\d)"
_CURRENCY = r"(?:[$€£¥₹]|(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY)(?![A-Za-z]))"
_NO_AMOUNT = rf"""
      https?://\S+
    | \[\d+(?:,\ ?\d+)*\]                                                    # A citation.
    | ^[\ ]{{0,8}}\d\d?[.)](?=\ +\S)                                         # The number of a list's item.
    | \d{{4}}[-/]\d\d?[-/]\d\d?(?:T[\d:.+Z-]+)? | \d\d?[-/.]\d\d?[-/.]\d{{4}}\b | \d\d?/\d\d?/\d\d\b
    | {_DAY}\ (?:of\ )?{_MONTH}(?:,?\ \d{{4}}\b)? | {_MONTH}\.?\ (?:\d{{4}}\b|{_DAY}(?:,?\ \d{{4}}\b)?)
    | \d\d?:\d\d(?::\d\d)?\b
    | (?i:order|ticket|invoice|booking|id)(?i:\ (?:number|no\.?|id))?:?\ \d{{3,}}\b(?![.,]\d)
    | (?:\#|(?!{_CURRENCY})[A-Za-z]++[-_]?|\d++(?![eE][-+]?\d++\b)[A-Za-z]++)\d(?:[-_.]?[A-Za-z\d])*+   # An id.
"""
_AMOUNT = rf"""
    (?P<minus>(?<![%)])[-\u2212\u2013]|(?i:minus|negative)\ )?
    (?:{_CURRENCY}\ ?(?P<minus_after_currency>[-\u2212])?)?
    (?P<digits>(?:\d{{1,3}}(?:[\ \xa0\u202f\u2009]\d{{3}}(?!\d))++|\d++|(?<!\.)\.\d++)(?:[.,'\u2019_/]\d++)*+)
    (?P<exponent>[eE][-+]?\d++)?
    (?:\ (?P<scale>(?i:hundred|thousand|million|billion|trillion))\b | (?P<unclear>(?:[kKmMB]|bn)\b|\^|[²³¼-¾]))?
"""
_TOKEN = re.compile(rf"(?<![A-Za-z\d])(?:{_NO_AMOUNT}|{_AMOUNT})", re.VERBOSE | re.MULTILINE)
_SCALES = {"hundred": 10**2, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SPACING = re.compile("[ \xa0\u202f\u2009'\u2019_]")
# By decimal mark. The whole part is plain, in groups of three, or grouped as in India's 12,34,567.
_NOTATIONS = {
    ".": re.compile(r"(?:\d*|(?!0)\d{1,3}(?:[, ]\d{3})+|(?!0)\d\d?(?:,\d\d)+,\d{3})(?:\.\d+)?"),
    ",": re.compile(r"(?:\d*|(?!0)\d{1,3}(?:[. ]\d{3})+)(?:,\d+)?"),
}


class Numeral(NamedTuple):
    start: int
    end: int
    value: Fraction | None
    """None if it has no one reading, as `1/2`, `1,2,3` and `5m` have not."""


def numerals_in(text: str, decimal_mark: DecimalMark) -> list[Numeral]:
    """List the numbers of a text. `decimal_mark` only settles forms such as `1,234`, which have two readings."""
    amounts = (token for token in _TOKEN.finditer(text) if token["digits"])
    return [Numeral(*amount.span(), _value_of(amount, decimal_mark)) for amount in amounts]


def _value_of(amount: re.Match[str], decimal_mark: DecimalMark) -> Fraction | None:
    exponent = amount["exponent"] or "e0"
    if amount["unclear"] or len(amount[0]) > _MAX_LENGTH or abs(int(exponent[1:])) > _MAX_LENGTH:
        return None
    digits = _SPACING.sub(" ", amount["digits"])
    marks = [mark for mark, notation in _NOTATIONS.items() if notation.fullmatch(digits)]
    if not marks:
        return None
    whole, _, decimals = digits.partition(decimal_mark if decimal_mark in marks else marks[0])
    value = Fraction(re.sub(r"\D", "", whole) + f".{decimals or 0}{exponent}")
    if amount["scale"]:
        value *= _SCALES[amount["scale"].lower()]
    return -value if amount["minus"] or amount["minus_after_currency"] else value
