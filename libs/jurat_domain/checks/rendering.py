"""Turn Markdown and HTML into the text that a reader sees."""

import html
import re
from urllib.parse import unquote_plus

_MARKUP = re.compile(r"[*_`~\\<&\]]|://")
# Asterisks may mark part of a word, but not the 3 of 2*3*4. Underscores mark only whole words.
_EMPHASIS = re.compile(
    r"(?<!\*)(?!(?<=\d)\*\d)(\*{1,3}|(?<!\w)_{1,2}|`|~~)(?=\S)([^*`]{1,300}?)(?<=\S)\1(?!\*|(?<=_)\w)"
)
_LINK = re.compile(r"!?\[([^\[\]]{1,300}+)\](?:\((?:[^()]|\([^()]{0,300}+\)){0,2000}+\)|\[[^\[\]]{0,100}+\])")
_MARKDOWN_ESCAPE = re.compile(r"\\([_*$#.\[\]()-])")
_HTML_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_HTML_TAG = re.compile(r"</?[a-zA-Z][^<>]{0,300}>")
_URL = re.compile(r"https?://\S+")
# A line break with the next line's indent and quote marks, or a run of spaces.
_GAP = re.compile(r"[^\S\n]*+\n(?:[^\S\n]|>)*+|[^\S\n]++")


def without_markup(text: str) -> str:
    """Remove HTML tags and Markdown's emphasis and escapes, and decode URLs."""
    if not _MARKUP.search(text):
        return text
    shown = _EMPHASIS.sub(r"\2", text)
    shown = _MARKDOWN_ESCAPE.sub(r"\1", shown)
    shown = html.unescape(_HTML_TAG.sub("", _HTML_BREAK.sub("\n", shown)))
    return _URL.sub(lambda url: unquote_plus(url[0]), shown)


def without_link_targets(text: str) -> str:
    return _LINK.sub(r"\1", text) if "]" in text else text


def unwrapped(text: str) -> str:
    """Replace each line break and each run of spaces with one space. A blank line gives two, so it still separates."""
    return _GAP.sub(" ", text)
