"""Reads Excel workbooks."""

import io
import re
import zipfile
import zlib
from datetime import datetime, time

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from jurat_domain.refusals import Refusal, TooLarge
from jurat_domain.text import first_few
from jurat_formats.cases import grid
from jurat_formats.cases.drafts import Drafts
from jurat_formats.cases.values import Records

MAX_UNPACKED = 200_000_000
MAX_CELLS = 5_000_000
_FILLED_CELL = re.compile(rb"""[:<]c\s(?:[^<>]*?\s)?r=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>/]*>""")
_SHARED_STRING_USE = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,9})<""")
_NUMBER_FORMAT = re.compile(rb"(#,##0|0{1,30})(?:\.(0{1,30}))?(%?)")
_CURRENCY_OR_PADDING = re.compile(r"\[\$[^\]]{0,20}\]|&quot;|[_*].|\\? |\\?(?:\$|€|£|¥)".encode())
_BUILT_IN = {
    b"2": b"0.00",
    b"9": b"0%",
    b"10": b"0.00%",
    **dict.fromkeys((b"3", b"5", b"6", b"37", b"38"), b"#,##0"),
    **dict.fromkeys((b"4", b"7", b"8", b"39", b"40"), b"#,##0.00"),
}
_MERGED = re.compile(rb'<mergeCell ref="([A-Z]{1,3})([1-9]\d{0,6}):[A-Z]{1,3}(\d{1,7})"')
_FAILED_FORMULA = re.compile(
    rb'<c r="([A-Z]{1,3})([1-9]\d{0,6})"(?: s="\d+")?(?: t="e"|><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>)'
)


def read(content: bytes, drafts: Drafts, sheet_name: str | None = None) -> Records:
    records: Records | None = None
    heads: list[list[str]] = []
    try:
        parts = _unpack(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet_name and sheet_name not in book.sheet_names:
            raise Refusal(f"has no sheet '{sheet_name}', only {first_few(book.sheet_names)}")
        for sheet in book.sheets_metadata:
            is_wanted = sheet.name == sheet_name if sheet_name else sheet.visible == SheetVisibleEnum.Visible
            if records is None and is_wanted:
                values = book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(skip_empty_area=False)
                head = [list(map(_text, row)) for row in values[: grid.HEADER_ROWS]]
                heads += head
                score, header = grid.find_header(head, drafts)
                if score:
                    rows = [list(map(_text, row)) for row in values]
                    xml = _sheet_xml(parts, book.sheet_names.index(sheet.name))
                    for (y, x), style in _number_formats(parts.get("xl/styles.xml", b""), xml).items():
                        if y < len(rows) and x < len(rows[y]) and type(values[y][x]) in (int, float):
                            rows[y][x] = _as_shown(float(rows[y][x]), style)
                    _mark_failed_formulas(rows, xml)
                    _fill_merged_cells(rows, header, xml)
                    records = grid.read(rows, header, drafts)
                    continue
            drafts.note(f"Sheet '{sheet.name}'")
    except (zipfile.BadZipFile, zlib.error, CalamineError, RuntimeError, EOFError):
        raise Refusal("is not a workbook that can be read: save it as .xlsx, with no password") from None
    if records is None:
        raise grid.no_header(heads, drafts)
    return records


def _unpack(content: bytes) -> dict[str, bytes]:
    """Unzip a workbook, refusing one too big for Calamine, which allocates empty cells and copies shared strings."""
    too_large = TooLarge(f"unpacks to more than the limit of {MAX_UNPACKED // 1_000_000} MB")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
            raise too_large
        parts = {}
        for member in archive.infolist():
            with archive.open(member) as file:
                parts[member.filename] = file.read(member.file_size + 1)
    if "xl/workbook.xml" not in parts:
        raise zipfile.BadZipFile
    shared = list(map(len, re.split(rb"</(?:\w+:)?si>", parts.get("xl/sharedStrings.xml", b""))))
    for part in parts.values():
        if cells := _FILLED_CELL.findall(part):
            width = max(map(_column, {letters for letters, _ in cells}))
            if width * max(int(row) for _, row in cells) > MAX_CELLS:
                raise TooLarge(f"has a sheet that spans more than the limit of {MAX_CELLS:,} cells")
        if sum(shared[i] for i in map(int, _SHARED_STRING_USE.findall(part)) if i < len(shared)) > MAX_UNPACKED:
            raise too_large
    return parts


def _column(letters: bytes) -> int:
    """Convert a column's letters to its number: A is 1, and AA is 27."""
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters.upper())))


def _sheet_xml(parts: dict[str, bytes], index: int) -> bytes:
    sheets = _tags(b"sheet", parts["xl/workbook.xml"])
    if index >= len(sheets):
        return b""
    links = _tags(b"Relationship", parts.get("xl/_rels/workbook.xml.rels", b""))
    target = {link.get(b"Id"): link.get(b"Target", b"") for link in links}.get(sheets[index].get(b"r:id"), b"")
    return parts.get("xl/" + target.decode().removeprefix("/xl/"), b"")


def _number_formats(styles: bytes, sheet: bytes) -> dict[tuple[int, int], re.Match[bytes]]:
    """Map (row, column) to the number format of cells shown as 007, 1.10, $1,200 or 15%. Calamine drops formats."""
    codes = _BUILT_IN | {tag.get(b"numFmtId"): tag.get(b"formatCode", b"") for tag in _tags(b"numFmt", styles)}
    formats = (codes.get(tag.get(b"numFmtId"), b"") for tag in _tags(b"xf", styles.partition(b"<cellXfs")[2]))
    bare = (_CURRENCY_OR_PADDING.sub(b"", code).partition(b";")[0] for code in formats)
    shown = {b"%d" % number: found for number, code in enumerate(bare) if (found := _NUMBER_FORMAT.fullmatch(code))}
    if not shown:
        return {}
    cells = re.findall(rb'<c r="([A-Z]{1,3})([1-9]\d{0,6})" s="(\d+)"', sheet)
    return {(int(row) - 1, _column(letters) - 1): shown[style] for letters, row, style in cells if style in shown}


def _mark_failed_formulas(rows: list[list[str]], sheet: bytes) -> None:
    """Write #N/A where a formula failed or was never calculated. Calamine leaves those cells empty."""
    for letters, number in _FAILED_FORMULA.findall(sheet):
        y, x = int(number) - 1, _column(letters) - 1
        if y < len(rows) and x < len(rows[y]):
            rows[y][x] = "#N/A"


def _fill_merged_cells(rows: list[list[str]], header: int, sheet: bytes) -> None:
    for letters, first, last in _MERGED.findall(sheet):
        top, x = int(first) - 1, _column(letters) - 1
        if header < top < len(rows) and x < len(rows[top]):
            for y in range(top + 1, min(int(last), len(rows))):
                if any(rows[y]):
                    rows[y][x] = rows[top][x]


def _tags(name: bytes, xml: bytes) -> list[dict[bytes, bytes]]:
    return [dict(re.findall(rb'\s([\w:]+)="([^"]*)"', tag)) for tag in re.findall(rb"<%b\s[^<>]*>" % name, xml)]


def _as_shown(number: float, style: re.Match[bytes]) -> str:
    """Format a number as its cell shows it, adding zeros but never dropping digits."""
    whole, _, fraction = _text(abs(number) * (100 if style[3] else 1)).partition(".")
    fraction = fraction.ljust(len(style[2] or b""), "0")
    if style[1] != b"#,##0":
        whole = whole.zfill(len(style[1]))
    elif whole.isdecimal():
        whole = f"{int(whole):,}"
    sign = "-" if number < 0 else ""
    point = "." if fraction else ""
    return f"{sign}{whole}{point}{fraction}{style[3].decode()}"


def _text(value: object) -> str:
    if isinstance(value, str):
        return value.replace("\r\n", "\n")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"
    return str(value.date() if isinstance(value, datetime) and value.time() == time() else value)
