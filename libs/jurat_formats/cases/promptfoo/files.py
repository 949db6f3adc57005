"""Reads the files that a promptfoo configuration refers to."""

import glob
import re
from pathlib import Path, PurePath
from typing import Any

from jurat_domain.refusals import Refusal
from jurat_formats.cases.drafts import Drafts
from jurat_formats.cases.values import NoEquivalent, decode_import
from jurat_formats.documents import parse_document, read_bytes

_CODE = r"[cm]?[jt]s|py|rb|go|sh"
_TEXT = r"txt|md|j2|jsonl?|ya?ml|csv"
_IS_CODE = re.compile(rf"(?:exec|package|python):.*|.*\.(?:{_CODE})(?::[\w.]+)?")
_IS_MEDIA = re.compile(r".*\.(?:pdf|png|jpe?g|gif|bmp|webp|svg|mp[34]|wav|webm|ogg|mov|xlsx?)", re.IGNORECASE)
_IS_PATH = re.compile(rf"(?!.*\{{\{{)(?:.*\.(?:{_TEXT})|[^\s/]*/\S*)")
_IS_ADDRESS = re.compile(r"(?!https?:)[a-z][a-z0-9+.-]*://.*")
_FILE_NAME = re.compile(rf"file://|\.(?:{_TEXT})\b")
_PROMPTFOO_KEY = re.compile(r"""(?:prompts|tests|scenarios|vars|assert)["']?\s*:|(?i:__expected)""")


def may_name_files(text: str) -> bool:
    """Guess, without parsing, whether a text is a promptfoo file that refers to other files."""
    return bool(_FILE_NAME.search(text) and _PROMPTFOO_KEY.search(text))


def is_reference(prompt: str) -> bool:
    """Say whether an entry of `prompts` names a file, code or a URL, instead of being the prompt text."""
    return any(pattern.fullmatch(prompt) for pattern in (_IS_ADDRESS, _IS_CODE, _IS_PATH))


def is_file(value: object) -> bool:
    return isinstance(value, str) and value.startswith(("file://", "package:"))


class Files:
    """Reads files relative to the configuration's folder. With no folder, as on a server, refuses every file."""

    def __init__(self, drafts: Drafts) -> None:
        self._folder, self._drafts = drafts.folder, drafts
        self._texts: dict[str, str] = {}
        self._values: dict[str, Any] = {}

    def find(self, reference: str) -> list[str]:
        path = reference.removeprefix("file://")
        if _IS_ADDRESS.fullmatch(path) or path.startswith(("http:", "https:")):
            raise NoEquivalent(f"'{reference}' is kept by another service")
        if _IS_CODE.fullmatch(path):
            raise NoEquivalent(f"'{reference}' is code")
        self._require_folder(reference)
        if path in self._texts:
            return [path]
        for pattern in (glob.escape(path), path):
            if found := sorted(glob.glob(pattern, root_dir=self._folder, recursive=True)):  # noqa: PTH207
                return found
        raise NoEquivalent(f"'{reference}' names no file")

    def text(self, reference: str) -> str:
        [path, *others] = self.find(reference)
        if others:
            raise NoEquivalent(f"'{reference}' names several files")
        return self._cached(path)

    def code(self, path: str) -> str:
        """Read the source of an assertion. Other code, such as a prompt's, would have to be run."""
        self._require_folder(f"file://{path}")
        return self._cached(path)

    def value(self, reference: str) -> Any:
        text, suffix = self.text(reference), PurePath(reference).suffix.lower()
        if suffix not in (".json", ".yaml", ".yml"):
            return text.strip()
        if reference not in self._values:
            try:
                self._values[reference] = parse_document(text, is_json=suffix == ".json")
            except Refusal as refusal:
                raise NoEquivalent(f"'{reference}': {refusal}") from None
        return self._values[reference]

    def _require_folder(self, reference: str) -> None:
        if self._folder is None:
            raise NoEquivalent(f"'{reference}' is another file, which only the command `jurat import` reads")

    def _cached(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = self._read(path)
            self._drafts.files.append(path)
        self._drafts.count_characters(len(self._texts[path]))
        return self._texts[path]

    def _read(self, path: str) -> str:
        assert self._folder
        if _IS_MEDIA.fullmatch(path):
            raise NoEquivalent(f"'{path}' is not a text file")
        # Refuse hidden and outside files: an untrusted configuration could copy a key or `.env` into the event log.
        file = (self._folder / path).resolve()
        inside = [file.relative_to(root) for root in (self._folder.resolve(), Path.cwd()) if file.is_relative_to(root)]
        if not inside or any(part.startswith(".") for part in inside[0].parts):
            raise NoEquivalent(f"'{path}' is hidden, or outside both the configuration's folder and the current one")
        try:
            return decode_import(read_bytes(file), self._drafts.options.encoding)
        except Refusal as refusal:
            raise NoEquivalent(f"'{path}': {refusal}") from None
