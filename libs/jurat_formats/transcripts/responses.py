"""Items of OpenAI Responses, other than messages."""

from jurat_domain.record import Record
from jurat_formats.transcripts.fields import Entry, first, label, mapping
from jurat_formats.transcripts.steps import call, result, said
from jurat_formats.transcripts.values import decoded

_KINDS = ("reasoning", "function_", "tool_", "custom_tool_", "mcp_", "web_search_", "file_search_", "code_interpreter_")
_BOOKKEEPING = ("type", "id", "call_id", "status", "result", "results", "output", "outputs", "error", "metadata")


def is_item(item: Entry) -> bool:
    kind = label(item.get("type"))
    # An ordinary answer may well have a type such as "phone_call".
    known = kind.startswith(_KINDS) or "call_id" in item or item.keys() >= {"id", "status"}
    return known and "role" not in item and kind.endswith(("reasoning", "_call", "_call_output", "_search_output"))


def steps(item: Entry, exit_code: object = None) -> Record:
    kind, link = label(item.get("type")), first(item, "call_id", "id")
    if kind == "reasoning":
        return said("reasoning", item.get("summary") or item.get("content") or item.get("text"))
    failed = True if item.get("error") or item.get("status") == "failed" else item.get("is_error")
    if kind.endswith("_output"):
        output = first(item, "output", "tools")
        framed = mapping(decoded(output)) if isinstance(output, str) and '"exit_code"' in output else {}
        if "output" in framed and "exit_code" in mapping(framed.get("metadata")):
            output, exit_code = framed["output"], framed["metadata"]["exit_code"]
        return [result(link, output, failed, exit_code)]
    arguments = first(item, "arguments", "input", "action")
    if arguments is None and "name" not in item:
        arguments = {key: value for key, value in item.items() if key not in _BOOKKEEPING and "metadata" not in key}
    space = label(item.get("namespace"))
    server = space.removeprefix("mcp__").removesuffix("__") if space.startswith("mcp__") else item.get("server_label")
    name = item.get("name") or mapping(item.get("function")).get("name") or kind.removesuffix("_call")
    made = call(link, name, arguments, server)
    output = item.get("error") or first(item, "output", "outputs", "results", "result")
    if kind == "image_generation_call" and item.get("result"):
        output = "[image]"
    return [made] if output is None and not failed else [made, result(link, output, failed)]
