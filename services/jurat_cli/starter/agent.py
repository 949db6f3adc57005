"""A stand-in for your agent. It prints OpenAI chat messages; plain text would do for an answer alone."""

import json
import re
import sys

ORDERS = {"A-1042": "shipped"}

order = next(iter(re.findall(r"[A-Z]-\d+", sys.stdin.read())), "")
status = ORDERS.get(order)
call = {"name": "lookup_order", "arguments": json.dumps({"order": order})}
messages = [
    {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": call}]},
    {"role": "tool", "tool_call_id": "1", "content": status or "Error: no such order"},
    {
        "role": "assistant",
        "content": f"Order {order} has {status}." if status else "I cannot find that order.",
    },
]
print(json.dumps(messages))
