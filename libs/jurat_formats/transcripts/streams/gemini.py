"""Reads Gemini's responses. Each chunk of a stream is a response with the next parts."""

from jurat_formats.transcripts.fields import Entry, first, mapping, mappings, take, take_all
from jurat_formats.transcripts.streams.base import Stream

_USAGE = ("usageMetadata", "usage_metadata")
_REASON_KEYS = ("finishReason", "finish_reason")
# Protocol buffers write the finish reason as a number. 3 and above mean blocked or failed.
_NUMBERED_REASONS = {0: None, 1: "STOP", 2: "MAX_TOKENS"}


class GeminiStream(Stream):
    def __init__(self) -> None:
        self._responses: list[Entry] = []
        self._between_responses = True

    @staticmethod
    def recognises(event: Entry) -> bool:
        candidates = mappings(event.get("candidates"))
        if not candidates or not isinstance(content := candidates[0].get("content") or {}, dict):
            return False
        return "parts" in content or bool(first(candidates[0], *_REASON_KEYS))

    def add(self, event: Entry) -> None:
        candidate = mappings(event["candidates"])[0]
        for key in _REASON_KEYS:
            if isinstance(number := candidate.get(key), int):
                candidate[key] = _NUMBERED_REASONS.get(number, "OTHER")
        is_first = self._between_responses
        self._between_responses = bool(first(candidate, *_REASON_KEYS))
        # Treat a single chunk as a complete response, even without a finish reason.
        self.finished = self._between_responses or is_first
        if is_first:
            candidate["content"] = {"role": "model", "parts": []} | mapping(candidate.get("content"))
            self._responses.append(take_all(event))
            return
        response, content = self._responses[-1], mapping(candidate.get("content"))
        whole = mappings(response["candidates"])[0]
        if isinstance(content.get("parts"), list) and isinstance(whole["content"]["parts"], list):
            whole["content"]["parts"] += take(content, "parts")
            content.pop("role", None)
        whole.update({key: candidate.pop(key) for key in list(candidate) if key != "content"})
        response.update({key: event.pop(key) for key in _USAGE if event.get(key)})

    def replies(self) -> list[Entry]:
        return self._responses
