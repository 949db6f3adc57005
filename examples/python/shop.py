"""A support agent that needs no model. Put the call to your own agent in `run`."""

import json
import re

ORDERS = {"A-1042": "shipped"}


def run(prompt, messages):
    orders = re.findall(r"[A-Z]-\d+", " ".join(message["content"] for message in messages))
    if not orders:
        return "Which order do you mean?"
    order, status = orders[-1], ORDERS.get(orders[-1], "unknown")
    lookup = {"name": "lookup_order", "arguments": json.dumps({"order": order})}
    return [
        {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": lookup}]},
        {"role": "tool", "tool_call_id": "1", "content": status},
        {"role": "assistant", "content": f"Order {order} is {status}."},
    ]
