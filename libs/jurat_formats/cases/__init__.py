"""Test cases from tables and from other tools' files, read without a model."""

from pathlib import Path

from jurat_domain.authoring.tables import Cases, ReadOptions
from jurat_domain.limits import MAX_BYTES
from jurat_domain.refusals import Refusal, TooLarge
from jurat_formats.cases import delimited, records, structured, xlsx
from jurat_formats.cases.drafts import Drafts
from jurat_formats.cases.promptfoo.files import Files, may_name_files
from jurat_formats.cases.values import decode_import

_FORMATS = {
    **{suffix: suffix for suffix in ("csv", "tsv", "xlsx", "json", "jsonl", "yaml")},
    **dict.fromkeys(("xlsm", "xls", "ods"), "xlsx"),
    "yml": "yaml",
    "ndjson": "jsonl",
}


def format_of(name: str, content: bytes, options: ReadOptions) -> str | None:
    """Name the format of a file of cases. None for prose."""
    suffix = name.lower().rpartition(".")[2]
    if content.startswith(b"PK\x03\x04"):
        return "xlsx"
    if suffix in _FORMATS:
        return _FORMATS[suffix]
    if suffix in ("md", "markdown"):
        return None
    if options.column or delimited.is_pasted_table(decode_import(content, options.encoding)):
        return "tsv"
    return None


def needs_folder(name: str, content: bytes, options: ReadOptions) -> bool:
    """Say whether a file of cases may refer to files beside it, which a server cannot read."""
    return format_of(name, content, options) != "xlsx" and may_name_files(decode_import(content, options.encoding))


def read_cases(
    name: str, content: bytes, options: ReadOptions | None = None, folder: Path | None = None
) -> Cases | None:
    """Read a file's cases, or refuse it. None for prose. Files that it refers to are read only with a `folder`."""
    if len(content) > MAX_BYTES:
        raise TooLarge(f"is larger than the limit of {MAX_BYTES // 1_000_000} MB")
    options = options or ReadOptions()
    if (format := format_of(name, content, options)) is None:
        return None
    drafts = Drafts(format, options)
    files = Files(folder, drafts)
    try:
        if format == "xlsx":
            records.read(xlsx.read(content, drafts), drafts, files)
        elif format in ("csv", "tsv"):
            records.read(delimited.read(_text(content, options), drafts), drafts, files)
        else:
            structured.read(_text(content, options), drafts, files)
        return drafts.cases()
    except ValueError as error:
        raise Refusal(str(error)) from None


def _text(content: bytes, options: ReadOptions) -> str:
    text = decode_import(content, options.encoding)
    if not text.strip():
        raise Refusal("is empty")
    return text
