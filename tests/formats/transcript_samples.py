"""One turn in every format: a prompt, a call to an MCP tool that fails, and an answer."""

import json

TOOL, ARGUMENTS = "mcp__shop__find", {"sku": 7}


def attributes(pairs):
    return [{"key": key, "value": {"stringValue": value}} for key, value in pairs.items()]


def turns(n=0, output="Error: gone"):
    link, usage = f"c{n}", {"input_tokens": 10, "output_tokens": 2}
    user, answer = {"role": "user", "content": "Find it"}, {"role": "assistant", "content": "Sold out"}
    function = {"name": TOOL, "arguments": json.dumps(ARGUMENTS)}
    chat = [
        user,
        {"role": "assistant", "tool_calls": [{"id": link, "function": function}]},
        {"role": "tool", "tool_call_id": link, "content": output},
        answer | {"usage": usage},
    ]
    items = [
        user,
        {"type": "function_call", "call_id": link, **function},
        {"type": "function_call_output", "call_id": link, "output": output},
        answer | {"usage": usage},
    ]
    blocks = [
        user,
        {"role": "assistant", "content": [{"type": "tool_use", "id": link, "name": TOOL, "input": ARGUMENTS}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": link, "content": output}]},
        answer | {"usage": {"input_tokens": 4, "cache_read_input_tokens": 6, "output_tokens": 2}},
    ]
    mcp = {"type": "mcp_tool_call", "server": "shop", "tool": "find", "arguments": ARGUMENTS, "error": output}
    acted = {
        "source": "agent",
        "tool_calls": [{"tool_call_id": link, "function_name": TOOL, "arguments": ARGUMENTS}],
        "observation": {"results": [{"source_call_id": link, "content": output}]},
    }
    spans = [
        {
            "gen_ai.operation.name": "chat",
            "gen_ai.input.messages": json.dumps(chat[:1]),
            "gen_ai.output.messages": json.dumps(chat[1:2]),
        },
        {"openinference.span.kind": "TOOL", "tool.name": TOOL, "output.value": output},
        {
            "openinference.span.kind": "LLM",
            "llm.output_messages.0.message.content": "Sold out",
            "llm.token_count.prompt": "10",
            "llm.token_count.completion": "2",
        },
    ]
    timed = [
        {
            "spanId": str(at),
            "startTimeUnixNano": str(at * 10),
            "endTimeUnixNano": str(at * 10 + 5),
            "attributes": attributes(span),
        }
        for at, span in enumerate(spans, 3 * n)
    ]
    return {
        "chat": chat,
        "responses": items,
        "anthropic": blocks,
        "claude_code": [{"type": message["role"], "message": message} for message in blocks],
        "codex_exec": [
            {"type": "item.completed", "item": mcp | {"id": link}},
            {"type": "item.completed", "item": {"type": "agent_message", "text": "Sold out"}},
            {"type": "turn.completed", "usage": usage},
        ],
        "codex_rollout": [
            *({"type": "response_item", "payload": item} for item in items),
            {"type": "event_msg", "payload": {"type": "token_count", "info": {"total_token_usage": usage}}},
        ],
        "atif": [
            {
                "schema_version": "ATIF-v1.7",
                "steps": [
                    {"source": "user", "message": "Find it"},
                    acted,
                    {"source": "agent", "message": "Sold out", "metrics": usage},
                ],
            }
        ],
        "otlp": [{"resourceSpans": [{"scopeSpans": [{"spans": timed[::-1]}]}]}],
    }


def lines(entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)
