"""A support agent with two tools. Rules stand in for its model, so that the example needs no key."""

import json
import re
import sqlite3

NEWS = {
    "paid": "is being packed",
    "shipped": "is on its way",
    "delivered": "was delivered",
    "cancelled": "was cancelled",
    "refunded": "was already refunded",
}


def find_order(order):
    with sqlite3.connect("shop.db") as database:
        database.row_factory = sqlite3.Row
        row = database.execute("select * from orders where id = ?", [order]).fetchone()
    return dict(row) if row else {"found": False}


def pay_back(order, amount, status):
    with sqlite3.connect("shop.db") as database:
        database.execute("insert into refunds values (?, ?)", [order, amount])
        database.execute("update orders set status = ? where id = ?", [status, order])
    return {"paid": amount}


def answer(prompt):
    messages = []

    def use(tool, **arguments):
        result = tool(**arguments)
        call = {"id": str(len(messages)), "function": {"name": tool.__name__, "arguments": json.dumps(arguments)}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
        return result

    reply = decide(prompt.lower(), use)
    return [*messages, {"role": "assistant", "content": reply}]


def decide(request, use):
    order = re.search(r"[a-z]-\d{4}", request)[0].upper()
    found = use(find_order, order=order)
    if "status" not in found:
        return f"I cannot find order {order}."
    status, total = found["status"], found["total"]
    wants_refund = "refund" in request or "money back" in request
    if "cancel" in request and status == "paid":
        use(pay_back, order=order, amount=total, status="cancelled")
        return f"Order {order} is cancelled, and you get ${total:.2f} back."
    if "cancel" in request and status == "shipped":
        return f"Order {order} has left, so it is too late to cancel it."
    if wants_refund and status == "shipped":
        return f"I can refund order {order} once it is delivered."
    if wants_refund and status == "delivered":
        if found["days_old"] > 30:
            return "I am sorry, but we give refunds for 30 days only."
        use(pay_back, order=order, amount=total, status="refunded")
        return f"I have refunded ${total:.2f} for order {order}."
    return f"Order {order} {NEWS[status]}."
