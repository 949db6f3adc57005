"""Pick a small sample of texts in which rare wordings appear too."""

import re
from collections.abc import Sequence

_WORD = re.compile(r"[^\W\d]+")


def varied_sample(texts: Sequence[str], size: int) -> list[str]:
    """Take the first half as they come. For the rest, take each time the text that is least like those taken."""
    if len(texts) <= size:
        return list(texts)
    words = [set(_WORD.findall(text.casefold())) for text in texts]
    likeness = dict.fromkeys(range(len(texts)), 0.0)
    taken: list[int] = []
    while len(taken) < size:
        pick = len(taken) if len(taken) < size // 2 else min(likeness, key=likeness.__getitem__)
        taken.append(pick)
        del likeness[pick]
        for other in likeness:
            likeness[other] = max(likeness[other], _overlap(words[pick], words[other]))
    return [texts[index] for index in taken]


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / (len(one | other) or 1)
