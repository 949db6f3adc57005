"""A list of chat messages as a case's input, as OpenAI Evals writes it."""

from typing import Any

from jurat_formats.cases.drafts import Draft, Drafts
from jurat_formats.cases.values import Fields, listed, text_of


def is_chat(value: list[Any]) -> bool:
    return bool(value) and all(isinstance(message, dict) and "role" in message for message in value)


def read_messages(messages: list[Fields], draft: Draft, drafts: Drafts) -> None:
    system, spoken = [draft.context], []
    for message in messages:
        text, role, name = _text(message, draft, drafts), text_of(message["role"]), text_of(message.get("name"))
        if role in ("system", "developer"):
            system.append(f"{name}: {text}" if name else text)
        else:
            spoken.append((role, text))
    if not spoken:
        spoken = [("user", system.pop())]
    draft.context = "\n\n".join(filter(None, system))
    if all(role == "user" for role, _ in spoken):
        draft.prompt = "\n\n".join(text for _, text in spoken if text)
    else:
        draft.prompt = "\n\n".join(f"{role}: {text}" for role, text in spoken)
        drafts.note("Earlier replies as turns of their own, quoted in the prompt instead", draft.place)


def _text(message: Fields, draft: Draft, drafts: Drafts) -> str:
    drafts.note_rest("A message's", message, ("role", "content", "name"), draft.place)
    parts = [part.get("text") if isinstance(part, dict) else part for part in listed(message.get("content"))]
    if None in parts:
        drafts.note("Images and other parts that are not text", draft.place)
    return "\n".join(filter(None, map(text_of, parts)))
