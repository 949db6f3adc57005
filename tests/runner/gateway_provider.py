"""A scripted model behind OpenAI's chat and Responses and Anthropic's Messages, streamed or not.

A request's `x-reply` header says what to reply. Without one, the model calls `lookup` once for each user message, and
then answers. Every reply uses 100 and 10 tokens.
"""

import asyncio
import json
from itertools import count

from aiohttp import web

KEY = "sk-operator-0123456789"
ANSWER = "It has shipped."


class Provider:
    def __init__(self, remember=True):
        self.requests, self.remember, self._numbers, self._failed = [], remember, count(1), set()
        self.app = web.Application(client_max_size=1 << 28)
        self.app.router.add_route("*", "/{path:.*}", self._answer)

    @property
    def env(self):
        urls = {"OPENAI_BASE_URL": f"{self.url}/v1", "ANTHROPIC_BASE_URL": self.url}
        return urls | {"OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY}

    async def _answer(self, http):
        raw = await http.read()
        body = json.loads(raw)
        if self.remember:
            self.requests.append((http.path_qs, dict(http.headers), raw))
        reply = json.loads(http.headers.get("x-reply", "null")) or _usual_reply(body)
        if "once" in reply:  # Reply so to the first request with this mark, and as usual to the rest.
            reply = _usual_reply(body) if reply["once"] in self._failed else self._failed.add(reply["once"]) or reply
        await asyncio.sleep(reply.get("wait", 0))
        if "status" in reply or ("stream_options" in body and reply.get("strict")):
            error = {"type": "scripted", "message": reply.get("message", "No.")}
            return web.json_response({"error": error}, status=reply.get("status", 422), headers={"retry-after-ms": "1"})
        if "raw" in reply:
            return web.json_response(reply["raw"])
        number = next(self._numbers)
        calls = [(reply.get("id", f"call_{number}_{n}"), *call) for n, call in enumerate(reply.get("calls", []))]
        api = {"completions": _chat, "responses": _responses, "messages": _messages}[http.path.rpartition("/")[2]]
        whole, events = api(body, number, reply.get("text"), calls, reply.get("cut"))
        if not body.get("stream"):
            return web.json_response(whole)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(http)
        for event in events[: reply.get("break_after")]:
            name = f"event: {event['type']}\n" if "type" in event else ""
            await response.write(f"{name}data: {event if event == '[DONE]' else json.dumps(event)}\n\n".encode())
        if "break_after" in reply:
            http.transport.close()
        return response


def _usual_reply(body):
    history = body.get("messages") or body.get("input")
    has_result = any(word in json.dumps(history[-1]) for word in ('"tool"', "tool_result", "function_call_output"))
    return {"text": ANSWER} if has_result or not body.get("tools") else {"calls": [["lookup", {"order": "A-1"}]]}


def _pieces(text):
    return [text[start : start + 4] for start in range(0, len(text or ""), 4)]


def _chat(body, number, text, calls, cut):
    listed = [{"id": id, "type": "function", "function": {"name": n, "arguments": json.dumps(a)}} for id, n, a in calls]
    reason = "length" if cut else "tool_calls" if calls else "stop"
    head = {"id": f"chatcmpl-{number}", "created": 1, "model": body["model"], "system_fingerprint": "fp_1"}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    message = {"role": "assistant", "content": text, "refusal": None} | ({"tool_calls": listed} if calls else {})
    choices = [{"index": n, "message": message, "finish_reason": reason} for n in range(body.get("n", 1))]
    deltas = [{"role": "assistant", "content": ""}, *({"content": piece} for piece in _pieces(text))]
    deltas += [{"tool_calls": [{"index": n, **call}]} for n, call in enumerate(listed)]
    chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
    if body.get("stream_options", {}).get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    events = [head | {"object": "chat.completion.chunk"} | chunk for chunk in chunks]
    return head | {"object": "chat.completion", "choices": choices, "usage": usage}, [*events, "[DONE]"]


def _responses(body, number, text, calls, cut):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    output = [{"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}] if text else []
    for id, name, arguments in calls:
        call = {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name}
        output.append(call | {"arguments": json.dumps(arguments), "status": "completed"})
    asked = {key: body.get(key) for key in ("model", "instructions", "previous_response_id", "tools", "user")}
    begun = {"id": f"resp_{number}", "object": "response", "status": "in_progress", "output": [], **asked}
    ending = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}} if cut else {}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    whole = begun | {"status": "completed", "output": output, "usage": usage} | ending
    events = [{"type": "response.created", "response": begun}]
    for position, item in enumerate(output):
        for stage in ("added", "done"):
            events.append({"type": f"response.output_item.{stage}", "output_index": position, "item": item})
    return whole, [*events, {"type": f"response.{whole['status']}", "response": whole}]


def _messages(body, number, text, calls, cut):
    content = [{"type": "text", "text": text}] if text else []
    content += [{"type": "tool_use", "id": id, "name": name, "input": arguments} for id, name, arguments in calls]
    stop = {"stop_reason": "max_tokens" if cut else "tool_use" if calls else "end_turn", "stop_sequence": None}
    head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": body["model"]}
    begun = head | {"content": [], "usage": {"input_tokens": 100, "output_tokens": 1}}
    events = [{"type": "message_start", "message": begun}, {"type": "ping"}]
    for index, block in enumerate(content):
        empty, deltas = {"text": ""}, [{"type": "text_delta", "text": piece} for piece in _pieces(text)]
        if block["type"] == "tool_use":
            pieces = _pieces(json.dumps(block["input"]))
            empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events += [{"type": "message_delta", "delta": stop, "usage": {"output_tokens": 10}}, {"type": "message_stop"}]
    return head | stop | {"content": content, "usage": {"input_tokens": 100, "output_tokens": 10}}, events
