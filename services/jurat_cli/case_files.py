"""Reads the file that `jurat import` is given."""

from pathlib import Path

from jurat_domain.authoring.tables import Cases, ReadOptions
from jurat_formats.cases import format_of, needs_folder, read_cases
from jurat_formats.cases.values import decode_import
from jurat_formats.documents import read_bytes
from jurat_formats.places import errors_at


def read_import(file: Path, options: ReadOptions) -> Cases | bytes | str:
    """Return a document's text, a table's bytes, or parsed cases if the file needs other local files."""
    with errors_at(str(file)):
        content = read_bytes(file)
        if not format_of(file.name, content, options):
            return decode_import(content, options.encoding)
        if needs_folder(file.name, content, options):
            return read_cases(file.name, content, options, file.parent) or content
        return content
