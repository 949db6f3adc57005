"""Picks the reader for a list of rows or objects, by their keys."""

from typing import get_args

from jurat_domain.authoring.tables import Role
from jurat_domain.refusals import Refusal
from jurat_formats.cases import cells, columns, deepeval, promptfoo
from jurat_formats.cases.drafts import Drafts
from jurat_formats.cases.names import plain
from jurat_formats.cases.promptfoo.files import Files
from jurat_formats.cases.rows import Rows
from jurat_formats.cases.values import Fields, NoEquivalent, Records, mapping, require_within_limit

_LABELLED_RUN = {"messages", "criterion", "label"}


def read(records: Records, drafts: Drafts, files: Files) -> None:
    require_within_limit(len(records))
    rows = [mapping(record, place) for place, record in records]
    keys = tuple({key: None for row in rows for key in row})
    if set(map(plain, keys)) >= _LABELLED_RUN:
        raise Refusal("holds labelled runs, not test cases: measure a judge on them with `jurat calibrate`")
    if promptfoo.recognises(keys):
        drafts.format = "promptfoo"
        return promptfoo.read_tests(records, drafts, files)
    drafts.accept_roles(*get_args(Role))
    defaults: dict[str, Role] = {}
    if deepeval.recognises(keys):
        drafts.format, defaults = "deepeval", deepeval.roles(keys)
    elif {"input", "ideal"} <= set(keys):
        drafts.format = "openai-evals"
    if drafts.has_cells:
        for (place, _), row in zip(records, rows, strict=True):
            _empty_nulls(row, place, drafts)
    reader = Rows(rows, columns.assign(rows, keys, defaults, drafts), drafts)
    for (place, _), row in zip(records, rows, strict=True):
        draft = drafts.new(place)
        try:
            reader.read(row, draft)
        except NoEquivalent as reason:
            draft.leave_out(str(reason))
        except (ValueError, Refusal) as error:
            raise Refusal(f"{place}: {error}") from None
    return None


def _empty_nulls(row: Fields, place: str, drafts: Drafts) -> None:
    for key, cell in row.items():
        if cell in cells.NULLS:
            row[key] = ""
            drafts.note(f"'{cell}' in column '{key}', read as an empty cell", place)
