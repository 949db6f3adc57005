"""Test cases from tables and from other tools' files, read without a model."""

import json
import re

from jurat_domain.cases import Cases
from jurat_domain.limits import MAX_BYTES
from jurat_domain.refusals import Refusal, TooLarge
from jurat_formats.cases import delimited, structured, xlsx
from jurat_formats.cases.drafts import Drafts

_FORMATS = {name: name for name in ("csv", "tsv", "xlsx", "json", "jsonl", "yaml")} | {
    "yml": "yaml",
    "ndjson": "jsonl",
    **dict.fromkeys(("xlsm", "xls", "ods"), "xlsx"),
}


def read_cases(name: str, content: bytes) -> Cases | None:
    """None for prose. A file that should hold cases and cannot be read is refused."""
    if len(content) > MAX_BYTES:
        raise TooLarge(f"is larger than the limit of {MAX_BYTES // 1_000_000} MB")
    suffix = name.lower().rpartition(".")[2]
    format = "xlsx" if content.startswith(b"PK\x03\x04") else _FORMATS.get(suffix)
    text, guessed = ("", False) if format == "xlsx" else _decode(content)
    if format is None:
        if suffix in ("md", "markdown") or not delimited.is_pasted_table(text):
            return None
        format = "tsv"
    drafts = Drafts(format)
    if guessed:
        drafts.note("The file is not UTF-8 and was read as Windows-1252: check its accented letters")
    try:
        if format == "xlsx":
            xlsx.read(content, drafts)
        elif not text.strip():
            raise Refusal("is empty")
        elif "\0" in text:
            raise Refusal(f"line {text.count(chr(10), 0, text.index(chr(0))) + 1} is not text: it has a NUL character")
        elif format in ("csv", "tsv"):
            delimited.read(text, drafts)
        else:
            structured.read(text, drafts)
        return drafts.cases()
    except ValueError as error:
        raise Refusal(str(error)) from None


def _decode(content: bytes) -> tuple[str, bool]:
    try:
        text, guessed = content.decode(json.detect_encoding(content)), False
    except UnicodeDecodeError:
        # What Excel's plain "CSV" is in western Europe and the Americas.
        text, guessed = content.decode("cp1252", "replace"), True
    return re.sub("\r\n?", "\n", text), guessed
