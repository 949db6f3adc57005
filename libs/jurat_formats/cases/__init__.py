"""Reads test cases from tables and from other tools' files, without calling an LLM."""

from pathlib import Path

from jurat_domain.allowance import one_allowance
from jurat_domain.authoring.tables import Cases, ReadOptions
from jurat_domain.refusals import Refusal
from jurat_formats.cases import delimited, pasted, records, xlsx
from jurat_formats.cases.drafts import Drafts
from jurat_formats.cases.promptfoo.files import may_name_files
from jurat_formats.cases.unreadable import ZIP, why_unreadable
from jurat_formats.cases.values import decode_import
from jurat_formats.documents import check_size

_FORMATS = {
    **{suffix: suffix for suffix in ("csv", "tsv", "xlsx", "json", "jsonl", "yaml")},
    **dict.fromkeys(("xlsm", "xls", "ods"), "xlsx"),
    "yml": "yaml",
    "ndjson": "jsonl",
}


def format_of(name: str, content: bytes, options: ReadOptions) -> str | None:
    """Name the format of a file of cases, or give None for prose."""
    suffix = name.lower().rpartition(".")[2]
    if why := why_unreadable(name, content):
        raise Refusal(why)
    if content.startswith(ZIP):
        return "xlsx"
    if suffix in _FORMATS:
        return _FORMATS[suffix]
    if suffix in ("md", "markdown"):
        return None
    detected = pasted.detect(decode_import(content, options.encoding))
    return detected or ("csv" if options.column else None)


def needs_folder(name: str, content: bytes, options: ReadOptions) -> bool:
    """Say whether a file of cases may refer to files beside it, which a server cannot read."""
    return format_of(name, content, options) != "xlsx" and may_name_files(decode_import(content, options.encoding))


@one_allowance()
def read_cases(
    name: str, content: bytes, options: ReadOptions | None = None, folder: Path | None = None
) -> Cases | None:
    """Read a file's cases, or return None for prose. Follow references to other files only if `folder` is given."""
    check_size(len(content))
    options = options or ReadOptions()
    if (format := format_of(name, content, options)) is None:
        return None
    drafts = Drafts(format, options, folder)
    try:
        if format == "xlsx":
            records.read(xlsx.read(content, drafts), drafts)
            return drafts.cases()
        text = decode_import(content, options.encoding)
        if not text.strip():
            raise Refusal("is empty")
        if format in ("csv", "tsv"):
            records.read(delimited.read(text, drafts, is_pasted=name.partition(".")[0] == pasted.NAME), drafts)
        else:
            records.read_document(text, drafts)
        return drafts.cases()
    except ValueError as error:
        raise Refusal(str(error)) from None
