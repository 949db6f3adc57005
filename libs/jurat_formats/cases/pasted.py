"""Tells the format of text that no file name describes, and reads cells that were copied from a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from jurat_domain.refusals import Refusal
from jurat_formats.cases import grid, names
from jurat_formats.cases.drafts import Drafts
from jurat_formats.documents import parse_document

NAME = "pasted text"
"""The file name to give for text from the clipboard."""

_HEAD_CHARACTERS = 200_000
_MAX_TITLE_LINES = 2
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_YAML_START = re.compile(r"(?:\s*+(?:#.*|---)\n)*+\s*+(?:- +)?\w+:(?: |\n)")
_YAML_LISTS = ("tests", "cases", "prompts")
_MARKDOWN_RULE = re.compile(r"^[ |]*+:?-+:? *\|[-:| ]*$", re.MULTILINE)
_COLUMN_NAME = re.compile(r"\w+(?:[ .-]\w+){0,2}")
_QUOTED_CELL = re.compile(r'"((?:[^"]++|"")*+)"(?=[\t\n]|\Z)')
_PLAIN_CELL = re.compile(r"[^\t\n]*")


def detect(text: str) -> str | None:
    """Name the format of the cases in a text, or give None for prose."""
    if _JSON_START.match(text):
        return "json"
    head = text[:_HEAD_CHARACTERS]
    # A Markdown table is a part of a document, and a model reads what stands around it too.
    separators = "\t,;" if _MARKDOWN_RULE.search(head) else "\t,;|"
    if head.lower().startswith("sep=") or any(_is_table(head, separator) for separator in separators):
        return "csv"
    return "yaml" if _YAML_START.match(head) and _lists_cases(text) else None


def _is_table(head: str, separator: str) -> bool:
    rows = list(islice(csv.reader(io.StringIO(head), delimiter=separator), grid.HEADER_ROWS))
    score, header = grid.find_header([[cell.strip(' "') for cell in row] for row in rows])
    if score >= 2:
        return len([row for row in rows[:header] if any(row)]) <= _MAX_TITLE_LINES
    # The header's names are not known. Take it for one if each row is as wide, so that the user is asked for roles.
    filled = [row for row in rows if any(row)]
    if len(filled) < 2 or len(filled[0]) < 2 or any(len(row) != len(filled[0]) for row in filled):
        return False
    return any(names.is_prompt(cell) for cell in filled[0]) or all(map(_COLUMN_NAME.fullmatch, filled[0]))


def _lists_cases(text: str) -> bool:
    """Tell YAML that holds cases from notes such as "Goal: be kind", which are valid YAML too."""
    try:
        document = parse_document(text, is_json=False)
    except Refusal:
        return False
    if isinstance(document, dict):
        lists = [document[key] for key in _YAML_LISTS if isinstance(document.get(key), list)]
        return any(isinstance(item, dict) for items in lists for item in items)
    cases = document if isinstance(document, list) else []
    keys = [str(key) for case in cases if isinstance(case, dict) for key in case]
    return any(names.is_prompt(key) or key in ("vars", "assert") for key in keys)


def cell_rows(text: str, width: int, drafts: Drafts) -> Iterator[list[str]]:
    """Split copied cells into rows. A spreadsheet quotes only a cell that holds a line break or a tab.

    Any other quotation mark is a part of the text, which a CSV reader would drop, or take for the start of a long cell.
    """
    row: list[str] = []
    position, number = 0, 1
    while position <= len(text):
        quoted = _QUOTED_CELL.match(text, position)
        if quoted and _is_one_cell(quoted, width):
            row.append(quoted[1].replace('""', '"'))
            end = quoted.end()
        else:
            plain = _PLAIN_CELL.match(text, position)
            assert plain
            row.append(plain[0])
            end = plain.end()
            if quoted:
                drafts.note("Quotation marks around text, kept as a part of it", f"row {number}")
        if not text.startswith("\t", end):
            yield row
            row, number = [], number + 1
        position = end + 1


def _is_one_cell(quoted: re.Match[str], width: int) -> bool:
    content, text = quoted[1], quoted.string
    if "\t" not in content:
        return "\n" in content or '""' in content
    # Two stray marks can enclose tabs too. Then each line that they span is a whole row by itself.
    start, end = text.rfind("\n", 0, quoted.start()) + 1, text.find("\n", quoted.end())
    lines = text[start : end if end >= 0 else None].split("\n")
    is_indented = any(line.startswith("\t") for line in lines[1:])
    return is_indented or any(line.count("\t") + 1 != width for line in lines)
