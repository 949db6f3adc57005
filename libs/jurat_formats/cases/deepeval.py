"""DeepEval's goldens and test cases, of one turn or of a conversation."""

from collections.abc import Iterable

from jurat_formats.cases import columns
from jurat_formats.cases.drafts import Drafts
from jurat_formats.cases.values import Fields, listed, mapping, text_of

_MARKS = {"retrievalcontext", "sourcefile", "additionalmetadata", "userdescription"}
_CONVERSATION = ("scenario", "userdescription", "turns")


def recognises(keys: Iterable[str]) -> bool:
    names = set(map(columns.plain, keys))
    return bool(names & _MARKS) or {"input", "actualoutput"} <= names or {"scenario", "expectedoutcome"} <= names


def read_row(row: Fields, place: str, drafts: Drafts) -> None:
    # Its context is what a metric holds to be true. The agent never sees it, and it may give the answer away.
    drafts.note_rest("Column", {key: value for key, value in row.items() if columns.plain(key) == "context"}, ())
    row = {key: value for key, value in row.items() if columns.plain(key) != "context"}
    if "prompt" in columns.roles(tuple(row)):
        columns.read_row(row, place, drafts)
        return
    talk = {columns.plain(key): row.pop(key) for key in list(row) if columns.plain(key) in _CONVERSATION}
    draft = columns.read_row(row, place, drafts)
    turns = talk.get("turns")
    if isinstance(turns, list):
        said = [
            text_of(turn.get("content")) for turn in turns if mapping(turn, f"{place}: a turn").get("role") == "user"
        ]
        draft.prompt, *draft.more["turns"] = said or [""]
    if len(listed(turns)) > bool(draft.prompt) + len(draft.more.get("turns", ())):
        drafts.note("Recorded replies in 'turns'", place)
    if goal := "\n".join(filter(None, (text_of(talk.get(key)) for key in ("userdescription", "scenario")))):
        draft.more["user"] = {"goal": goal}
        if not draft.prompt:
            draft.prompt = "Hello."
            drafts.note("A conversation with no first message, opened with 'Hello.'", place)
