"""Anthropic messages: content as a list of blocks."""

from jurat_domain.record import Record
from jurat_formats.transcripts.fields import Entry, first, label, listed, mapping
from jurat_formats.transcripts.steps import call, result, said, text_of


def steps(role: str, content: object, exit_code: object = None) -> Record:
    record: Record = []
    words: list[str] = []
    blocks = listed(content)
    # Citations cut one answer into many blocks, in the middle of sentences.
    cited = any(mapping(block).get("citations") for block in blocks)

    def speak() -> None:
        if role == "user":
            record.extend(said("user", "\n".join(words)))
        else:
            record.extend(step for text in (["".join(words)] if cited else words) for step in said("message", text))
        words.clear()

    for block in blocks:
        if (found := _block(mapping(block), exit_code)) is None:
            words.append(text_of(block))
        else:
            speak()
            record += found
    speak()
    return record


def _block(block: Entry, exit_code: object) -> Record | None:
    kind = label(block.get("type"))
    if kind in ("thinking", "redacted_thinking", "reasoning"):
        return said("reasoning", first(block, "thinking", "text", "content"))
    if kind.endswith(("tool_use", "tool_call")):
        arguments = first(block, "input", "arguments", "args")
        return [call(block.get("id"), block.get("name"), arguments, block.get("server_name"))]
    if kind.endswith(("tool_result", "tool_call_response")):
        content = first(block, "content", "response", "result")
        hosted = mapping(content)
        failed = label(hosted.get("type")).endswith("_error") or block.get("is_error")
        return [result(first(block, "tool_use_id", "id"), content, failed, hosted.get("return_code", exit_code))]
    return None
