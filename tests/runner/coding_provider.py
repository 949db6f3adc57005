"""A scripted model behind Anthropic's Messages and OpenAI's Responses streams."""

import json

from aiohttp import web

KEY = "sk-scripted-0123456789"


def stream(events):
    body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return web.Response(text=body, content_type="text/event-stream")


class Provider:
    """It writes a file, calls the shop's tool, and then answers. Every reply uses 100 and 10 tokens."""

    def __init__(self):
        self.status, self.requests, self.app = 200, [], web.Application(middlewares=[self.gate])
        self.commands = []
        """Shell lines to run in place of the two usual calls."""
        self.app.add_routes([web.post("/v1/messages", self.messages), web.post("/v1/responses", self.responses)])

    @web.middleware
    async def gate(self, request, handler):
        status = self.status if KEY in str(request.headers) else 401
        if status == 200:
            return await handler(request)
        return web.json_response({"type": "error", "error": {"type": "scripted", "message": "No."}}, status=status)

    async def messages(self, request):
        self.requests.append(await request.json())
        number = len(self.requests)
        calls = [("Write", {"file_path": "hello.txt", "content": "hello"}), ("mcp__shop__lookup", {"order": "A-1"})]
        calls = [("Bash", {"command": line}) for line in self.commands] or calls
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": f"Reply {number}"}
        if number <= len(calls):
            name, arguments = calls[number - 1]
            block = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        usage = {"input_tokens": 100, "output_tokens": 10}
        message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": [], "usage": usage}
        stop = {"stop_reason": "tool_use" if number <= len(calls) else "end_turn"}
        return stream(
            [
                {"type": "message_start", "message": message | {"model": self.requests[-1]["model"]}},
                {"type": "content_block_start", "index": 0, "content_block": block},
                {"type": "content_block_delta", "index": 0, "delta": delta},
                {"type": "content_block_stop", "index": 0},
                {"type": "message_delta", "delta": stop, "usage": usage},
                {"type": "message_stop"},
            ]
        )

    async def responses(self, request):
        self.requests.append(await request.json())
        number = len(self.requests)
        calls = [
            {"name": "exec_command", "arguments": json.dumps({"cmd": "echo hello > hello.txt", "login": False})},
            {"namespace": "mcp__shop", "name": "lookup", "arguments": json.dumps({"order": "A-1"})},
        ]
        arguments = [json.dumps({"cmd": line, "login": False}) for line in self.commands]
        calls = [{"name": "exec_command", "arguments": each} for each in arguments] or calls
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": f"Reply {number}"}]}
        if number <= len(calls):
            item = {"type": "function_call", "call_id": f"call_{number}", **calls[number - 1]}
        usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
        return stream(
            [
                {"type": "response.created", "response": {"id": f"resp_{number}"}},
                {"type": "response.output_item.done", "item": item},
                {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
            ]
        )
