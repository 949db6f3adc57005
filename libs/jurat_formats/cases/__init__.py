"""Test cases from tables and from other tools' files, read without a model."""

import json
import re

from jurat_domain.authoring.tables import Cases
from jurat_domain.limits import MAX_BYTES
from jurat_domain.refusals import Refusal, TooLarge
from jurat_formats.cases import delimited, structured, xlsx
from jurat_formats.cases.drafts import Drafts

_FORMATS = {
    **{suffix: suffix for suffix in ("csv", "tsv", "xlsx", "json", "jsonl", "yaml")},
    **dict.fromkeys(("xlsm", "xls", "ods"), "xlsx"),
    "yml": "yaml",
    "ndjson": "jsonl",
}


def format_of(name: str, content: bytes) -> str | None:
    """None for prose."""
    suffix = name.lower().rpartition(".")[2]
    if content.startswith(b"PK\x03\x04"):
        return "xlsx"
    if suffix in _FORMATS:
        return _FORMATS[suffix]
    return "tsv" if suffix not in ("md", "markdown") and delimited.is_pasted_table(_decode(content)[0]) else None


def read_cases(name: str, content: bytes) -> Cases | None:
    """None for prose. A file that should hold cases and cannot be read is refused."""
    if len(content) > MAX_BYTES:
        raise TooLarge(f"is larger than the limit of {MAX_BYTES // 1_000_000} MB")
    if (format := format_of(name, content)) is None:
        return None
    drafts = Drafts(format)
    try:
        if format == "xlsx":
            xlsx.read(content, drafts)
        elif format in ("csv", "tsv"):
            delimited.read(_text(content, drafts), drafts)
        else:
            structured.read(_text(content, drafts), drafts)
        return drafts.cases()
    except ValueError as error:
        raise Refusal(str(error)) from None


def _text(content: bytes, drafts: Drafts) -> str:
    text, guessed = _decode(content)
    if guessed:
        drafts.note("The file is not UTF-8 and was read as Windows-1252: check its accented letters")
    if not text.strip():
        raise Refusal("is empty")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise Refusal(f"line {line} is not text: it has a NUL character")
    return text


def _decode(content: bytes) -> tuple[str, bool]:
    try:
        text, guessed = content.decode(json.detect_encoding(content)), False
    except UnicodeDecodeError:
        # What Excel's plain "CSV" is in western Europe and the Americas.
        text, guessed = content.decode("cp1252", "replace"), True
    return re.sub("\r\n?", "\n", text), guessed
