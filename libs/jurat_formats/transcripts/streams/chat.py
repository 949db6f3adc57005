"""Reads deltas of chat messages: OpenAI's, Ollama's, LangChain's and Gemini CLI's."""

from collections.abc import Iterator

from jurat_domain.replies import stop_fault
from jurat_formats.transcripts import envelopes, langchain
from jurat_formats.transcripts.fields import Entry, label, mapping, mappings, skip, take, take_text
from jurat_formats.transcripts.stops import STOP_KEYS
from jurat_formats.transcripts.streams.base import Buffer, Parts, Stream
from jurat_formats.transcripts.values import decoded

_CHUNK_KEYS = frozenset(
    ("id", "object", "created", "model", "system_fingerprint", "service_tier", "choices", "usage", "obfuscation")
)
_CHOICE_KEYS = frozenset(("index", "delta", "logprobs", "finish_reason"))


def text_delta(event: object) -> Entry | None:
    """Return a chunk's delta if the chunk carries only answer text, and otherwise None."""
    if not isinstance(event, dict) or not _CHUNK_KEYS.issuperset(event) or event.get("usage"):
        return None
    event.pop("obfuscation", None)  # OpenAI's random padding.
    choices = event.get("choices")
    choice = mapping(choices[0]) if isinstance(choices, list) and len(choices) == 1 else {}
    if not _CHOICE_KEYS.issuperset(choice) or choice.get("finish_reason") is not None:
        return None
    delta = mapping(choice.get("delta"))
    text = delta.get("content")
    return delta if text and isinstance(text, str) and len(delta) == 1 else None


class _Message:
    def __init__(self, identity: tuple[str, ...]) -> None:
        self.identity = identity
        self.own = Buffer(role=identity[0], tool_call_id=identity[1], content="")
        self._calls = Parts()

    def add(self, delta: Entry) -> None:
        if "tool_calls" in delta:
            delta["tool_calls"] = decoded(delta["tool_calls"])
            for piece in mappings(delta["tool_calls"]):
                self._add_call(piece, mapping(piece.get("function")))
        if legacy := mapping(delta.get("function_call")):
            self._add_call({}, legacy)
        for part in mappings(delta.get("content")):
            thinks = part.get("type") in ("thinking", "reasoning")
            if text := take_text(part, "text", "thinking", "reasoning"):
                self.own.pieces["reasoning" if thinks else "content"].append(text)
                skip(part, ("type",))
        for key in [key for key, piece in delta.items() if isinstance(piece, str)]:
            self.own.pieces[key].append(delta.pop(key))

    def _add_call(self, piece: Entry, function: Entry) -> None:
        index, call_id = label(piece.pop("index", None)), take_text(piece, "id")
        fields = function or piece
        name, arguments = take_text(fields, "name"), take(fields, "arguments", "args")
        call = self._calls.get_or_begin(index, id=call_id, name="")
        if _starts_new_call(call, call_id, name):
            call = self._calls.begin(index, id=call_id, name="")
        if name != call.fields["name"]:
            call.fields["name"] += name
        if isinstance(arguments, str):
            call.pieces["arguments"].append(arguments)
        elif arguments is not None:
            call.fields["arguments"] = arguments
        skip(piece, ("type",))

    def whole(self) -> Entry:
        return self.own.whole() | ({"tool_calls": self._calls.whole()} if self._calls else {})


def _starts_new_call(call: Buffer, call_id: str, name: str) -> bool:
    """Tell calls apart by id or name, since some servers give every call the same index, or none."""
    if call_id:
        return bool(call_id != call.fields["id"])
    if not name:
        return False
    # Names arrive in pieces too, so a different name counts only after the arguments have begun.
    is_whole = isinstance(call.fields.get("arguments"), dict)
    return is_whole or (any(call.pieces["arguments"]) and name != call.fields["name"])


def _ollama_usage(event: Entry) -> Entry:
    if "eval_count" not in event:
        return {}
    return {"input_tokens": take(event, "prompt_eval_count"), "output_tokens": take(event, "eval_count")}


def _is_ollama_completion(event: Entry) -> bool:
    return isinstance(event.get("done"), bool) and isinstance(event.get("response"), str) and "model" in event


def _is_marked_delta(event: Entry) -> bool:
    return event.get("delta") is True and event.get("role") == "assistant"


class ChatStream(Stream):
    """Reads one or more messages: an agent that runs its own tools streams several in a row."""

    def __init__(self) -> None:
        self._messages: list[_Message] = []
        self._ended = False
        self._usages: dict[int, object] = {}
        """By the position of the message. Within one, each figure replaces the one before."""
        self._usage_is_per_reply = False

    @staticmethod
    def recognises(event: Entry) -> bool:
        if isinstance(choices := event.get("choices"), list):
            return "delta" in mapping(choices[0]) if choices else "usage" in event or "object" in event
        if _is_ollama_completion(event) or _is_marked_delta(event):
            return True
        is_ollama = isinstance(event.get("done"), bool) and "role" in mapping(event.get("message"))
        return is_ollama or "langgraph_node" in event or langchain.is_chunk(event)

    def add(self, event: Entry) -> None:
        if "langgraph_node" in event:
            event.clear()
            return
        if _is_ollama_completion(event):
            event["message"] = {"content": take(event, "response"), "thinking": take(event, "thinking")}
            skip(event, ("context",))
        if _is_marked_delta(event):
            choice, delta = event, {"content": take(event, "content")}
            skip(event, ("type", "role"))
            self.finished = True  # This format has no end marker.
        elif langchain.is_chunk(event):
            choice = delta = langchain.as_delta(event)
            self._usage_is_per_reply = True
            self.finished = True  # This format has no end marker.
        else:
            choice = mapping(event["choices"][0]) if event.get("choices") else event
            delta = mapping(choice.get("delta") or choice.get("message"))
            self.finished = self.finished and not any(delta.values())
        self.owes_end |= "finish_reason" in choice
        reason = take_text(choice, *STOP_KEYS)
        usage = take(event, "usage", "usage_metadata") or _ollama_usage(event)
        self._add_delta(delta)
        if usage:
            self._usages[self._last_reply()] = usage
        if reason or event.get("done"):
            if not self._messages:
                self._messages.append(_Message(("assistant", "", "")))
            fields = self._messages[-1].own.fields
            # A proxy may close every stream with `stop`, even one that was cut off.
            if not stop_fault(fields.get("finish_reason", "")):
                fields["finish_reason"] = reason
            self._ended = self.finished = True
        skip(choice, envelopes.SKIPPED)
        skip(event, envelopes.SKIPPED)

    def _last_reply(self) -> int:
        positions = reversed(range(len(self._messages)))
        return next((position for position in positions if self._messages[position].identity[0] != "tool"), 0)

    def _add_delta(self, delta: Entry) -> None:
        identity = (take_text(delta, "role") or "assistant", take_text(delta, "tool_call_id"), take_text(delta, "id"))
        skip(delta, ("name",))
        if not any(delta.values()):
            return
        if not self._messages or self._ended or identity != self._messages[-1].identity:
            self._messages.append(_Message(identity))
        self._messages[-1].add(delta)
        self._ended = False

    def replies(self) -> Iterator[Entry]:
        # A server that runs its own tools may state one total at the end.
        is_total = self._usages.keys() == {self._last_reply()} and not self._usage_is_per_reply
        for position, message in enumerate(self._messages):
            has_own = position in self._usages and not is_total
            yield message.whole() | ({"usage": self._usages[position]} if has_own else {})
        if is_total or not self._messages:
            yield from ({"usage": usage} for usage in self._usages.values())
