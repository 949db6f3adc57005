"""One turn in every format: a prompt, a call to an MCP tool that fails, and an answer."""

import json

TOOL, ARGUMENTS = "mcp__shop__find", {"sku": 7}
USAGE = {"input_tokens": 10, "output_tokens": 2}
CAMEL_USAGE = {"inputTokens": 10, "outputTokens": 2}


def attributes(pairs):
    return [{"key": key, "value": {"stringValue": value}} for key, value in pairs.items()]


def turns(n=0, output="Error: gone"):
    link = f"c{n}"
    user, answer = {"role": "user", "content": "Find it"}, {"role": "assistant", "content": "Sold out"}
    function = {"name": TOOL, "arguments": json.dumps(ARGUMENTS)}
    chat = [
        user,
        {"role": "assistant", "tool_calls": [{"id": link, "function": function}]},
        {"role": "tool", "tool_call_id": link, "content": output},
        answer | {"usage": USAGE},
    ]
    items = [
        user,
        {"type": "function_call", "call_id": link, **function},
        {"type": "function_call_output", "call_id": link, "output": output},
        answer | {"usage": USAGE},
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
    return {
        **frameworks(link, output, chat),
        **streams(link, output, chat, items),
        **traces(n, link, output, chat),
        "chat": chat,
        "responses": items,
        "anthropic": blocks,
        "claude_code": [{"type": message["role"], "message": message} for message in blocks],
        "codex_exec": [
            {"type": "item.completed", "item": mcp | {"id": link}},
            {"type": "item.completed", "item": {"type": "agent_message", "text": "Sold out"}},
            {"type": "turn.completed", "usage": USAGE},
        ],
        "codex_rollout": [
            *({"type": "response_item", "payload": item} for item in items),
            {"type": "event_msg", "payload": {"type": "token_count", "info": {"total_token_usage": USAGE}}},
        ],
        "atif": [
            {
                "schema_version": "ATIF-v1.7",
                "steps": [
                    {"source": "user", "message": "Find it"},
                    acted,
                    {"source": "agent", "message": "Sold out", "metrics": USAGE},
                ],
            }
        ],
        "otlp": [export(spans, 3 * n)],
    }


def frameworks(link, output, chat):
    state = [
        {"type": "human", "content": "Find it"},
        {"type": "ai", "content": "", "tool_calls": [{"name": TOOL, "args": ARGUMENTS, "id": link}]},
        {"type": "tool", "content": output, "tool_call_id": link},
        {"type": "ai", "content": "Sold out", "usage_metadata": USAGE},
    ]
    classes = ["HumanMessage", "AIMessage", "ToolMessage", "AIMessage"]
    bedrock = [
        {"role": "user", "content": [{"text": "Find it"}]},
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": link, "name": TOOL, "input": ARGUMENTS}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": link, "content": [{"text": output}]}}]},
    ]
    gemini = [
        {"role": "user", "parts": [{"text": "Find it"}]},
        {"role": "model", "parts": [{"functionCall": {"id": link, "name": TOOL, "args": ARGUMENTS}}]},
        {"role": "user", "parts": [{"functionResponse": {"id": link, "name": TOOL, "response": output}}]},
    ]
    made = {"toolCallId": link, "toolName": TOOL}
    vercel = [
        chat[0],
        {"role": "assistant", "content": [{"type": "tool-call", **made, "input": ARGUMENTS}]},
        {"role": "tool", "content": [{"type": "tool-result", **made, "output": {"type": "text", "value": output}}]},
        chat[3],
    ]
    shown = {"type": f"tool-{TOOL}", "toolCallId": link, "state": "output-available", "input": ARGUMENTS}
    parts = [{"type": "step-start"}, shown | {"output": output}, {"type": "text", "text": "Sold out"}]
    pydantic = [
        ("request", {"part_kind": "user-prompt", "content": "Find it"}),
        ("response", {"part_kind": "tool-call", "tool_name": TOOL, "args": ARGUMENTS, "tool_call_id": link}),
        ("request", {"part_kind": "tool-return", "tool_name": TOOL, "content": output, "tool_call_id": link}),
        ("response", {"part_kind": "text", "content": "Sold out"}),
    ]
    metrics = {"accumulated_token_usage": USAGE}
    openhands = [
        {"id": "u", "source": "user", "action": "message", "args": {"content": "Find it"}},
        {"id": link, "source": "agent", "action": "call_tool_mcp", "args": {"name": TOOL, "arguments": ARGUMENTS}},
        {"id": "o", "source": "agent", "cause": link, "observation": "mcp", "content": output, "extras": {}},
        {"source": "agent", "action": "finish", "args": {"final_thought": "Sold out"}, "llm_metrics": metrics},
    ]
    used = {"source": "agent", "tool_name": TOOL, "tool_call_id": link}
    sdk = [
        {"kind": "MessageEvent", "source": "user", "llm_message": chat[0]},
        {"kind": "ActionEvent", **used, "action": ARGUMENTS},
        {"kind": "ObservationEvent", **used, "observation": {"content": [{"type": "text", "text": output}]}},
        {"kind": "MessageEvent", "source": "agent", "llm_message": chat[3]},
    ]
    answer = {"role": "assistant", "content": "Sold out"}
    sample = {"id": 1, "epoch": 1, "target": "KEY", "messages": [*chat[:3], answer], "model_usage": {"m": USAGE}}
    history = [chat[0], chat[1] | {"action": "x"}, chat[2], answer]
    return {
        "langgraph": [{"messages": state}],
        "langchain_dumps": [
            {"lc": 1, "type": "constructor", "id": ["langchain", name], "kwargs": message}
            for name, message in zip(classes, state, strict=True)
        ],
        "bedrock": [
            {
                "messages": bedrock,
                "output": {"message": {"role": "assistant", "content": [{"text": "Sold out"}]}},
                "stopReason": "end_turn",
                "usage": CAMEL_USAGE,
            }
        ],
        "gemini": [
            {
                "request": {"contents": gemini},
                "response": {
                    "candidates": [
                        {"content": {"role": "model", "parts": [{"text": "Sold out"}]}, "finishReason": "STOP"}
                    ],
                    "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 2},
                },
            }
        ],
        "vercel": vercel,
        "vercel_ui": [chat[0], {"role": "assistant", "parts": parts, "usage": CAMEL_USAGE}],
        "pydantic_ai": [{"messages": [{"kind": kind, "parts": [part]} for kind, part in pydantic], "usage": USAGE}],
        "openhands": openhands,
        "openhands_sdk": sdk,
        "inspect": [{"version": 2, "eval": {"task": "shop"}, "samples": [sample]}],
        "swe_agent": [{"history": history, "info": {"model_stats": {"tokens_sent": 10, "tokens_received": 2}}}],
    }


def streams(link, output, chat, items):
    """Give the turn as each kind of stream, which has no prompt."""
    start, rest = json.dumps(ARGUMENTS)[:4], json.dumps(ARGUMENTS)[4:]

    def delta(finish=None, **fields):
        return {"choices": [{"delta": fields, "finish_reason": finish}]}

    def chunk(message, content="", **fields):
        return {"type": "AIMessageChunk", "id": f"{message}{link}", "content": content, **fields}

    def candidate(part, **fields):
        return {"candidates": [{"content": {"role": "model", "parts": [part]}, **fields}]}

    block = {"type": "tool_use", "id": link, "name": TOOL, "input": {}}
    return {
        "chat_stream": [
            delta(tool_calls=[{"index": 0, "id": link, "function": {"name": TOOL, "arguments": start}}]),
            delta("tool_calls", tool_calls=[{"index": 0, "function": {"arguments": rest}}]),
            delta(role="tool", tool_call_id=link, content=output),
            delta(content="Sold"),
            delta("stop", content=" out") | {"usage": USAGE},
        ],
        "responses_stream": [
            {"type": "response.output_item.added", "output_index": 0, "item": items[1] | {"arguments": ""}},
            {"type": "response.function_call_arguments.delta", "output_index": 0, "delta": start + rest},
            {"type": "response.output_item.done", "output_index": 1, "item": items[2]},
            {"type": "response.output_text.delta", "output_index": 2, "delta": "Sold"},
            {"type": "response.output_text.delta", "output_index": 2, "delta": " out"},
            {"type": "response.completed", "response": {"usage": USAGE}},
        ],
        "anthropic_stream": [
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": {"partial_json": start + rest}},
            {"type": "message_stop"},
            chat[2],
            {"type": "message_start", "message": {"role": "assistant", "usage": {"input_tokens": 10}}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Sold"}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": " out"}},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 2}},
        ],
        "bedrock_stream": [
            {"contentBlockStart": {"contentBlockIndex": 0, "start": {"toolUse": {"toolUseId": link, "name": TOOL}}}},
            {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"toolUse": {"input": start + rest}}}},
            {"messageStop": {"stopReason": "tool_use"}},
            chat[2],
            {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": "Sold"}}},
            {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": " out"}}},
            {"messageStop": {"stopReason": "end_turn"}},
            {"metadata": {"usage": CAMEL_USAGE, "metrics": {"latencyMs": 1}}},
        ],
        "gemini_stream": [
            candidate({"functionCall": {"id": link, "name": TOOL, "args": ARGUMENTS}}, finishReason="STOP"),
            chat[2],
            candidate({"text": "Sold"}),
            candidate({"text": " out"}, finishReason="STOP") | {"usageMetadata": CAMEL_USAGE},
        ],
        "vercel_stream": [
            {"type": "tool-input-start", "toolCallId": link, "toolName": TOOL},
            {"type": "tool-input-delta", "toolCallId": link, "inputTextDelta": start + rest},
            {"type": "tool-output-available", "toolCallId": link, "output": output},
            {"type": "text-delta", "id": "t", "delta": "Sold"},
            {"type": "text-delta", "id": "t", "delta": " out"},
            {"type": "finish", "totalUsage": CAMEL_USAGE},
        ],
        "langgraph_stream": [
            chunk("a", tool_call_chunks=[{"index": 0, "id": link, "name": TOOL, "args": start}]),
            chunk("a", tool_call_chunks=[{"index": 0, "args": rest}]),
            {"tools": {"messages": [{"type": "tool", "content": output, "tool_call_id": link}]}},
            chunk("b", "Sold"),
            chunk("b", " out", usage_metadata=USAGE),
        ],
    }


def traces(n, link, output, chat):
    asked = [{"toolCallId": link, "toolName": TOOL, "args": json.dumps(ARGUMENTS)}]
    vercel = [
        {"ai.prompt.messages": json.dumps(chat[:1]), "ai.response.toolCalls": json.dumps(asked)},
        {"ai.toolCall.name": TOOL, "ai.toolCall.id": link, "ai.toolCall.result": output},
        {
            "ai.operationId": "ai.streamText.doStream",
            "ai.response.text": "Sold out",
            "ai.usage.promptTokens": "10",
            "ai.usage.completionTokens": "2",
        },
    ]
    observations = [
        {"type": "GENERATION", "input": chat[:1], "output": chat[1]},
        {"type": "TOOL", "name": TOOL, "input": ARGUMENTS, "output": output},
        {"type": "GENERATION", "output": "Sold out", "usageDetails": {"input": 10, "output": 2}},
    ]
    timed = [each | {"id": f"o{at}", "startTime": f"2027-01-01T00:00:0{at}Z"} for at, each in enumerate(observations)]
    return {"vercel_spans": [export(vercel, 3 * n)], "langfuse": [{"trace": {"id": f"t{n}"}, "observations": timed}]}


def export(spans, first=0, **fields):
    """OTLP JSON of spans with these attributes, which follow each other and are listed from the last."""
    timed = [
        {
            "spanId": str(at),
            "startTimeUnixNano": str(at * 10),
            "endTimeUnixNano": str(at * 10 + 5),
            "attributes": attributes(span),
            **fields,
        }
        for at, span in enumerate(spans, first)
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": timed[::-1]}]}]}


def lines(entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)
