"""Picks the reader for a list of rows or objects, by their keys."""

from collections.abc import Callable, Sequence

from jurat_domain.refusals import Refusal
from jurat_domain.text import shorten
from jurat_formats.cases import columns, deepeval, promptfoo
from jurat_formats.cases.drafts import Drafts, require_within_limit
from jurat_formats.cases.values import Fields, mapping

NO_PROMPT = "name the column with the prompts 'prompt', 'input' or 'question'"


def read(records: Sequence[tuple[str, object]], drafts: Drafts) -> None:
    require_within_limit(len(records))
    rows = [(place, mapping(record, place)) for place, record in records]
    keys = tuple({key: None for _, row in rows for key in row})
    reader: Callable[[Fields, str, Drafts], object] = columns.read_row
    if promptfoo.recognises(keys):
        drafts.format, reader = "promptfoo", promptfoo.read_row
    elif deepeval.recognises(keys):
        drafts.format, reader = "deepeval", deepeval.read_row
    elif {"input", "ideal"} <= set(keys):
        drafts.format = "openai-evals"
    elif rows and "prompt" not in columns.roles(keys):
        raise Refusal(f"{rows[0][0]} has no prompt among {shorten(', '.join(keys), 200)}: {NO_PROMPT}")
    for place, row in rows:
        try:
            reader(row, place, drafts)
        except ValueError as error:
            raise Refusal(f"{place}: {error}") from None
