"""Telling an answer that quotes JSON from a transcript among log lines."""

import re

_LOG = re.compile(r"\W*(?:\d|(?i:debug|info|warn|warning|error|trace|log)\b)|\s*[\[{]|.*\.\.\.$|.*\w=\S")
_FENCED = re.compile(r"^```[^\n`]*\n.*?^```", re.MULTILINE | re.DOTALL)


def outside_fences(text: str) -> str:
    return _FENCED.sub("", text) if "```" in text else text


def has_sentence(text: str) -> bool:
    lines = (line.strip() for line in text.split("\n"))
    return any(
        not _LOG.match(line) and line.count(" ") >= (1 if line.endswith((".", ":", "!", "?")) else 4) for line in lines
    )
