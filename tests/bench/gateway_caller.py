"""Makes model calls back to back on one connection, and prints the time of each in ms. Its prompt says which."""

import json
import os
import sys
from http.client import HTTPConnection
from time import perf_counter

CALLS = 20
MODEL_SECONDS = 0.05


def history(path, kilobytes):
    """A conversation with a tool call and a result of 2 kB for each 2 kB, in the shapes of the path's API."""
    items = [{"role": "user", "content": "Go."}]
    for number in range(kilobytes // 2):
        id, output = f"call_{number}", f"line {number}\n" + 'print("a line of code")\n' * 75
        function = {"name": "read", "arguments": json.dumps({"file": number})}
        if path.endswith("completions"):
            items.append({"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]})
            items.append({"role": "tool", "tool_call_id": id, "content": output})
        elif path.endswith("responses"):
            items.append({"type": "function_call", "call_id": id, **function})
            items.append({"type": "function_call_output", "call_id": id, "output": output})
        else:
            call = {"type": "tool_use", "id": id, "name": "read", "input": {"file": number}}
            items.append({"role": "assistant", "content": [call]})
            items.append({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": output}]})
    return {"input" if path.endswith("responses") else "messages": items}


def time_calls(path, kilobytes, streamed, characters):
    body = json.dumps({"model": "m", "stream": streamed, **history(path, kilobytes)}).encode()
    reply = json.dumps({"text": ("An answer. " * characters)[:characters], "wait": MODEL_SECONDS})
    headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "x-reply": reply}
    connection = HTTPConnection(os.environ["ANTHROPIC_BASE_URL"].removeprefix("http://"))
    times = []
    for _ in range(CALLS):
        began = perf_counter()
        connection.request("POST", path, body, headers)
        response = connection.getresponse()
        assert response.read() and response.status == 200
        times.append((perf_counter() - began) * 1000)
    return times[1:]  # The first call opens the connection, and follows no other.


if __name__ == "__main__":
    print("Milliseconds:", *time_calls(*json.loads(sys.stdin.read())))
