"""Finds the header among rows of cells, and turns the rows under it into records."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from jurat_domain.refusals import Refusal, TooLarge
from jurat_domain.templates.variables import loose
from jurat_domain.text import shorten
from jurat_formats.cases import columns, deepeval, names
from jurat_formats.cases.drafts import Drafts
from jurat_formats.cases.values import Records, require_within_limit

HEADER_ROWS = 30
MAX_COLUMNS = 1_000


def find_header(rows: Sequence[Sequence[str]], drafts: Drafts | None = None) -> tuple[int, int]:
    """Return the header's (score, index), or (0, 0). Take a score of 1 last, as it may be a title: "Questions"."""
    head = [[cell.strip() for cell in row[:MAX_COLUMNS]] for row in rows[:HEADER_ROWS]]
    if drafts and drafts.variables:
        return _header_of_variables(head, set(map(loose, drafts.variables)))
    scores = [_header_score(cells, drafts.named if drafts else ()) for cells in head]
    found = ((score, index) for least in (2, 1) for index, score in enumerate(scores) if score >= least)
    return next(found, (0, 0))


def _header_of_variables(head: list[list[str]], variables: set[str]) -> tuple[int, int]:
    """Take the first row that names the most variables. A row of several cells outranks a title."""
    scores = []
    for cells in head:
        found = len(variables.intersection(map(loose, cells)))
        scores.append(2 * found + min(1, len(set(cells) - {""}) - 1) if found else 0)
    best = max(scores, default=0)
    return (best, scores.index(best)) if best else (0, 0)


def _header_score(cells: list[str], named: Collection[str]) -> int:
    if any(map(names.is_assertions, cells)):
        return 1 + len(cells)
    plain = set(map(names.plain, cells))
    if given := len(plain.intersection(named)):
        return given + min(1, len(plain - {""}) - 1)
    if not any(map(names.is_prompt, cells)) and not deepeval.recognises(cells):
        return 0
    answers = names.REFERENCES | names.ANSWERS | names.OUTPUTS | names.REPLIES | names.LABELS
    others = {names.ROLES[name][0] for name in plain if name in names.ROLES} - {"instruction", "tags"}
    has_answer = bool(plain & answers) or any(map(names.is_expectation, cells))
    return len(others) + (2 if has_answer else 1)


def no_header(rows: Sequence[Sequence[str]], drafts: Drafts) -> Refusal:
    first = next((row for row in rows if any(row)), [])
    start = f", which start with {shorten(', '.join(first), 200)}" if first else ""
    lacks = f"no column is named {' or '.join(sorted(drafts.variables))}" if drafts.variables else columns.NO_PROMPT
    return Refusal(f"has no header in its first {HEADER_ROWS} rows{start}: {lacks}")


def read(rows: Iterable[Sequence[str]], header: int, drafts: Drafts) -> Records:
    titles: list[str] = []
    found: list[tuple[str, object]] = []
    for index, row in enumerate(rows):
        cells = [cell.strip() for cell in row] if any(row) else []
        if not any(cells):
            continue
        place = f"row {index + 1}"
        if index < header:
            drafts.note("Text above the header", place)
        elif index == header:
            titles = _titles(cells, place)
            drafts.titles = list(filter(None, titles))
        elif any(cells[len(titles) :]):
            raise Refusal(f"{place} has more cells than the header: put quotes around text that holds the separator")
        elif cells != titles:
            record = dict(zip(titles, cells, strict=False))
            if "" in record:
                del record[""]
                if any(cell for name, cell in zip(titles, cells, strict=False) if not name):
                    drafts.note("Cells in a column with no name", place)
            found.append((place, record))
            require_within_limit(len(found))
    return found


def _titles(cells: list[str], place: str) -> list[str]:
    if len(cells) > MAX_COLUMNS:
        raise TooLarge(f"{place} has more than the limit of {MAX_COLUMNS:,} columns")
    [(name, count)] = Counter(cell.lower() for cell in cells if cell).most_common(1)
    if count > 1:
        raise Refusal(f"{place} has {count} columns named '{name}': rename all but one")
    return cells
