"""Reads the items of OpenAI Responses, other than messages."""

from jurat_domain.record import Record
from jurat_formats.transcripts.fields import Entry, first, label, mapping, names, skip, take, take_all, take_text
from jurat_formats.transcripts.steps import call, result, said, states_other_than_success, text_of
from jurat_formats.transcripts.values import decoded

_KINDS = ("reasoning", "function_", "tool_", "custom_tool_", "mcp_", "web_search_", "file_search_", "code_interpreter_")
_ENDINGS = ("reasoning", "_call", "_call_output", "_search_output", "_approval_request")
_OUTPUTS = ("output", "outputs", "results", "result")
_SKIPPED_KINDS = ("mcp_list_tools", "mcp_approval_response", "compaction", "item_reference", "additional_tools")
_SKIPPED = names("id status metadata internal_chat_message_metadata_passthrough encrypted_content execution caller")


def is_item(item: Entry) -> bool:
    if "type" not in item or "role" in item:
        return False
    kind = label(item["type"])
    # The suffix alone is not enough: an ordinary JSON answer may have a type such as "phone_call".
    known = kind.startswith(_KINDS) or "call_id" in item or item.keys() >= {"id", "status"}
    return kind in _SKIPPED_KINDS or (known and kind.endswith(_ENDINGS))


def steps(item: Entry) -> Record:
    kind, call_id = take_text(item, "type"), take_text(item, "call_id", "tool_call_id", "id")
    error, flag = take(item, "error"), take(item, "is_error")
    has_ended = item.get("status") == "failed" or first(item, *_OUTPUTS) is not None
    failed = True if error or (has_ended and states_other_than_success(item.get("status"))) else flag
    skip(item, _SKIPPED)
    if kind in _SKIPPED_KINDS:
        is_denial = kind == "mcp_approval_response" and item.get("approve") is False
        request = take_all(item).get("approval_request_id")
        return [result(request, "The call was not approved.", failed=True)] if is_denial else []
    if kind == "reasoning":
        texts = [text_of(take(item, key)) for key in ("summary", "content", "text")]
        return said("reasoning", "\n".join(filter(None, texts)))
    if kind.endswith("_output"):
        skip(item, ("name",))
        output, exit_code = _split_exit_code(take(item, "output", "tools"))
        stated = take(item, "exit_code")
        return [result(call_id, error if output is None else output, failed, exit_code if stated is None else stated)]
    return _call(item, kind, call_id, error, failed)


def _call(item: Entry, kind: str, call_id: str, error: object, failed: object) -> Record:
    output = take(item, *_OUTPUTS)
    if kind == "image_generation_call" and output:
        output = "[image]"
    space = take_text(item, "namespace")
    server = space.removeprefix("mcp__").removesuffix("__") if space.startswith("mcp__") else None
    server = take_text(item, "server_label") or server
    fields = mapping(item.get("function")) or item
    name = take_text(fields, "name", "tool_name", "tool")
    arguments = take(fields, "arguments", "args", "input", "action")
    if arguments is None and not name:
        arguments = take_all(item)
    is_hosted = not kind.startswith(("function_", "tool_call", "custom_tool_", "mcp_"))
    tool_call = call(call_id, name or (kind.removesuffix("_call") if is_hosted else None), arguments, server)
    if kind.endswith("_approval_request"):
        tool_call.needs_approval = True
    return [tool_call] if output is None and not failed else [tool_call, result(call_id, error or output, failed)]


def _split_exit_code(output: object) -> tuple[object, object]:
    if isinstance(output, list) and output and all("outcome" in mapping(each) for each in output):
        codes = [mapping(each["outcome"]).get("exit_code", -1) for each in output]
        return output, next((code for code in codes if code), 0)
    framed = mapping(decoded(output)) if isinstance(output, str) and '"exit_code"' in output else {}
    if "output" in framed and "exit_code" in mapping(framed.get("metadata")):
        return framed["output"], framed["metadata"]["exit_code"]
    return output, None
