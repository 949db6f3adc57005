"""Reads a case's input: a text, named parts, or chat messages."""

from typing import Any

from jurat_formats.cases import names
from jurat_formats.cases.drafts import Draft, Drafts
from jurat_formats.cases.values import Fields, NoEquivalent, labelled, listed, text_of

_ROLE_ALIASES = {"human": "user", "ai": "assistant", "gpt": "assistant", "model": "assistant", "developer": "system"}
_KEY_PAIRS = (("role", "content"), ("role", "parts"), ("from", "value"), ("type", "content"))
_TOOL_CALL_KEYS = ("tool_calls", "function_call")


def _role_and_content_keys(message: object) -> tuple[str, str] | None:
    if not isinstance(message, dict):
        return None
    for role_key, content_key in _KEY_PAIRS:
        if role_key in message and content_key in message:
            return role_key, content_key
    return _KEY_PAIRS[0] if "role" in message and any(key in message for key in _TOOL_CALL_KEYS) else None


def chat_in(value: Any) -> list[Fields]:
    """Return the chat messages in `message`, `[message, ...]` or `{key: [message, ...]}`, or else []."""
    if isinstance(value, dict) and len(value) == 1:
        [value] = value.values()
    if isinstance(value, list) and value and all(map(_role_and_content_keys, value)):
        return value
    return [value] if isinstance(value, dict) and value.keys() == {"role", "content"} else []


def read_input(value: object, draft: Draft, drafts: Drafts) -> None:
    if messages := chat_in(value):
        _read_chat(roles_and_texts(messages, draft, drafts), draft, drafts)
    elif isinstance(value, dict):
        if any(map(chat_in, value.values())):
            raise NoEquivalent("the input has chat messages beside other fields")
        draft.prompt = labelled(value)
    else:
        draft.prompt = text_of(value)


def without_answer(inputs: Fields, draft: Draft, drafts: Drafts) -> Fields:
    kept = {}
    for key, part in inputs.items():
        may_be_answer = names.is_answer(key) or names.is_demand(key)
        if names.is_expectation(key) or (may_be_answer and text_of(part) == draft.expectation):
            drafts.note(f"The input's '{key}', which holds the answer", draft.place)
        else:
            kept[key] = part
    return kept


def roles_and_texts(messages: list[Fields], draft: Draft, drafts: Drafts) -> list[tuple[str, str]]:
    found = []
    for message in messages:
        role_key, content_key = _role_and_content_keys(message) or _KEY_PAIRS[0]
        role = text_of(message.get(role_key)).lower()
        role = _ROLE_ALIASES.get(role, role)
        if any(message.get(key) for key in _TOOL_CALL_KEYS):
            raise NoEquivalent("the messages hold tool calls")
        parts = [part.get("text") if isinstance(part, dict) else part for part in listed(message.get(content_key))]
        if None in parts:
            raise NoEquivalent("a message holds an image or another part that is not text")
        drafts.note_unused("A message's", message, (role_key, content_key, "name"), draft.place)
        text, name = "\n".join(filter(None, map(text_of, parts))), text_of(message.get("name"))
        found.append((role, f"{name}: {text}" if name and role == "system" else text))
    return found


def _read_chat(messages: list[tuple[str, str]], draft: Draft, drafts: Drafts) -> None:
    system = [text for role, text in messages if role == "system"]
    turns = [(role, text) for role, text in messages if role != "system"]
    while turns and turns[-1][0] == "assistant":
        turns.pop()
        drafts.note("The reply that ends the messages, which would give the answer away", draft.place)
    if not turns and system:
        turns = [("user", system.pop())]
    draft.context = "\n\n".join(filter(None, [*system, draft.context]))
    if all(role == "user" for role, _ in turns):
        draft.prompt = "\n\n".join(text for _, text in turns if text)
    else:
        draft.prompt = "\n\n".join(f"{role}: {text}" for role, text in turns)
        drafts.note("Earlier replies as turns of their own, quoted in the prompt instead", draft.place)
