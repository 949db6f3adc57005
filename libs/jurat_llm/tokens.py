"""Estimates how many tokens a text has, without a tokenizer."""

import re

# Each match stands for one token. Digits count singly, as Qwen and Gemma read them.
_TOKEN = re.compile(
    r" ?[A-Z]?[a-z]{1,7}"
    r"| ?[A-Z]{1,2}"
    r"| ?[!-/:-@\[-`{-~]{1,2}"
    r"| ?[\u0370-\u052f]{1,2}"  # Greek and Cyrillic
    r"|\s{1,8}"
    r"|.",
    re.DOTALL,
)


def estimate_tokens(text: str) -> int:
    """Return a slightly high estimate, which about adds up over the pieces of a text."""
    return _TOKEN.subn("", text)[1]
