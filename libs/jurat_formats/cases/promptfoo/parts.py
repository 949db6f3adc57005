"""Resolves the parts of a promptfoo configuration: written in place, under `$ref` or in another file."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from jurat_formats.cases import delimited, names
from jurat_formats.cases.drafts import Drafts
from jurat_formats.cases.promptfoo import assertions
from jurat_formats.cases.promptfoo.files import Files
from jurat_formats.cases.values import Fields, NoEquivalent, Records, json_lines, listed, mapping, text_of
from jurat_formats.places import errors_at

_IGNORED_COLUMNS = ("__metadata", "__metric")


class Parts:
    def __init__(self, document: Fields, drafts: Drafts) -> None:
        self.files = Files(drafts)
        self.document, self._drafts = document, drafts

    def resolved(self, item: Any) -> Any:
        if isinstance(item, dict) and "$ref" in item:
            reference = text_of(item["$ref"])
            path, _, pointer = reference.partition("#")
            found = self.files.value(path) if path else self.document
            for key in pointer.split("/")[1:]:
                found = found.get(key) if isinstance(found, dict) else None
            if found is None:
                raise NoEquivalent(f"'{reference}' names nothing")
            rest = {key: value for key, value in item.items() if key != "$ref"}
            return found | rest if isinstance(found, dict) else found
        return self.files.value(item) if isinstance(item, str) else item

    def mapping(self, item: Any, place: str) -> Fields:
        return mapping(self.resolved(item), place)

    def listed(self, items: Any, noun: str) -> Iterator[tuple[str, object]]:
        """Yield each item with a place such as "test 3". Expand a file name into the items in that file."""
        for position, item in enumerate(listed(items), 1):
            place = f"{noun} {position}"
            if isinstance(item, dict) and "path" in item:
                item = text_of(item["path"])
            if not isinstance(item, str):
                yield place, item
                continue
            try:
                for path in self.files.find(item):
                    yield from ((f"{path} {where}", found) for where, found in self._in_file(path, noun))
            except NoEquivalent as reason:
                self._drafts.new(place).leave_out(str(reason))

    def _in_file(self, path: str, noun: str) -> Records:
        file = PurePath(path)
        suffix = file.suffix.lower()
        if suffix in (".csv", ".jsonl"):
            text = self.files.text(path)
            with errors_at(path):
                rows = json_lines(text) if suffix == ".jsonl" else delimited.read_plain(text, self._drafts)
                return [(place, self.as_test(mapping(row, place))) for place, row in rows]
        found = listed(self.files.value(path))
        if not all(isinstance(item, dict) for item in found):
            raise NoEquivalent(f"'{path}' should hold a list of mappings")
        found = [dict(item) for item in found]
        for item in found:
            # Resolve a `vars` path relative to the file that holds the test.
            if isinstance(item.get("vars"), str):
                item["vars"] = str(file.parent / item["vars"].removeprefix("file://"))
        if noun != "scenario":
            found = list(map(self.as_test, found))
        return [(f"{noun} {position}", item) for position, item in enumerate(found, 1)]

    def as_test(self, row: Fields) -> Fields:
        """Convert a flat row of variables and `__` columns to a test. Return a row that is already a test unchanged."""
        if row.keys() & {"vars", "assert", "$ref"} or isinstance(row.get("options"), dict):
            return row
        test: Fields = {"vars": {}, "assert": [], "options": {}}
        for column, cell in row.items():
            key = column.lower()
            if not key.startswith("__"):
                test["vars"][key] = cell
            elif self._drafts.named_role(column) == "unused" or key.startswith(_IGNORED_COLUMNS):
                self._drafts.report(column, "unused")
            elif names.is_assertions(key):
                self._drafts.report(column, "assertions")
                if text := text_of(cell):
                    test["assert"].append(assertions.from_cell(text))
            else:
                setting = key.removeprefix("__")
                self._drafts.report(column, "name" if setting == "description" else setting)
                target = test["options"] if setting in ("prefix", "suffix") else test
                target[setting] = cell
        return test
