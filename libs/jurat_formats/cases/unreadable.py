"""Recognises the files that people try to import and that Jurat cannot read."""

import io
import zipfile

ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_AS_TEXT = "which Jurat does not read: copy its text, or save it as plain text, and import that"
_BY_FOLDER = {"word/": "a Word document", "ppt/": "a PowerPoint presentation"}
_BY_SUFFIX = {
    **dict.fromkeys(("doc", "docx"), "a Word document"),
    **dict.fromkeys(("ppt", "pptx"), "a PowerPoint presentation"),
    "odt": "an OpenDocument text",
    "pages": "a Pages document",
}


def why_unreadable(name: str, content: bytes) -> str | None:
    """Say what the file is and what to do instead. Go by its content first, since a name can be wrong."""
    suffix = name.lower().rpartition(".")[2]
    if content.startswith(b"%PDF-"):
        return f"is a PDF, {_AS_TEXT}"
    if not content.startswith((ZIP, _OLD_OFFICE)):
        return None
    members = _members(content)
    if "xl/workbook.xml" in members:
        return None
    kinds = (kind for folder, kind in _BY_FOLDER.items() if any(member.startswith(folder) for member in members))
    if kind := next(kinds, _BY_SUFFIX.get(suffix)):
        return f"is {kind}, {_AS_TEXT}"
    if suffix == "zip":
        return "is a ZIP archive: unpack it, and import one file at a time"
    return None


def _members(content: bytes) -> list[str]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return []
