"""Ids for scenarios and evaluations that come without one."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_NOT_ID = re.compile(r"[^a-z0-9]+")


def slug(text: str, length: int) -> str:
    """Turn text into an id such as `late-refund`, or "" if it has no Latin letters or digits."""
    plain = unicodedata.normalize("NFKD", text[:length]).encode("ascii", "ignore").decode()
    return _NOT_ID.sub("-", plain.lower())[:length].strip("-")


class Ids:
    """Hands out unique ids. A numbered id such as `a-2` is never generated if it is `reserved`."""

    def __init__(self, taken: Iterable[str] = (), reserved: Iterable[str] = ()) -> None:
        self._taken, self._reserved = set(taken), set(reserved)
        self._repeats: Counter[str] = Counter()

    def take(self, wanted: str) -> str:
        """Return the id, with -2, -3 and so on added if it is taken."""
        id = wanted
        while id in self._taken or (id != wanted and id in self._reserved):
            self._repeats[wanted] += 1
            id = f"{wanted[:120]}-{self._repeats[wanted] + 1}"
        self._taken.add(id)
        return id


def unique(wanted: list[str]) -> list[str]:
    if len(set(wanted)) == len(wanted):
        return wanted
    return list(map(Ids(reserved=wanted).take, wanted))
