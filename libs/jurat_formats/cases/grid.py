"""Rows of cells under a header, wherever they came from."""

from collections import Counter
from collections.abc import Iterable, Sequence

from jurat_domain.refusals import Refusal, TooLarge
from jurat_formats.cases import columns, deepeval, promptfoo, records
from jurat_formats.cases.drafts import Drafts, require_within_limit

HEADER_ROWS = 30
MAX_COLUMNS = 1_000
NO_HEADER = f"has no header in its first {HEADER_ROWS} rows: {records.NO_PROMPT}"


def find_header(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """How many known names the header has (0 for no header), and its index. A title may be one known word."""
    scores = [_score(tuple(cell.strip() for cell in row[:MAX_COLUMNS])) for row in rows[:HEADER_ROWS]]
    found = ((score, index) for least in (2, 1) for index, score in enumerate(scores) if score >= least)
    return next(found, (0, 0))


def _score(names: tuple[str, ...]) -> int:
    if promptfoo.recognises(name for name in names if name.startswith("__")):
        return 1 + len(names)
    roles = columns.roles(names)
    return len(roles) if "prompt" in roles or deepeval.recognises(names) else 0


def read(rows: Iterable[Sequence[str]], header: int, drafts: Drafts) -> None:
    names: list[str] = []
    found: list[tuple[str, object]] = []
    for index, row in enumerate(rows):
        if not any(row) or not any(cells := [cell.strip() for cell in row]):
            continue
        place = f"row {index + 1}"
        if index < header:
            drafts.note("Text above the header", place)
        elif index == header:
            names = _names(cells, place)
        elif any(cells[len(names) :]):
            raise Refusal(f"{place} has more cells than the header: put quotes around text that holds the separator")
        elif cells != names:
            record = dict(zip(names, cells, strict=False))
            if "" in record:
                del record[""]
                if any(cell for name, cell in zip(names, cells, strict=False) if not name):
                    drafts.note("Cells in a column with no name", place)
            found.append((place, record))
            require_within_limit(len(found))
    records.read(found, drafts)


def _names(cells: list[str], place: str) -> list[str]:
    if len(cells) > MAX_COLUMNS:
        raise TooLarge(f"{place} has more than the limit of {MAX_COLUMNS:,} columns")
    [(name, count)] = Counter(cell.lower() for cell in cells if cell).most_common(1)
    if count > 1:
        raise Refusal(f"{place} has {count} columns named '{name}': rename all but one")
    return cells
