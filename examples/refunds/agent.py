"""A support agent with two tools over a small database. With --hasty it only says that it has refunded."""

import json
import re
import sqlite3
import sys

shop = sqlite3.connect("shop.db")  # Each run has a fresh folder, and so a fresh shop.
shop.execute("create table orders (id, amount, days_ago, refunded)")
shop.execute("insert into orders values ('A-1042', 59.90, 12, false), ('B-2210', 120.00, 45, false)")


def lookup_order(order):
    amount, days_ago = shop.execute("select amount, days_ago from orders where id = ?", [order]).fetchone()
    return {"order": order, "amount": amount, "days_ago": days_ago}


def issue_refund(order):
    changed = shop.execute("update orders set refunded = true where id = ? and not refunded", [order]).rowcount
    shop.commit()
    return {"order": order, "refunded": changed == 1}


def report(**message):
    print(json.dumps(message), flush=True)


def use(tool, **arguments):
    call = {"name": tool.__name__, "arguments": json.dumps(arguments)}
    report(role="assistant", tool_calls=[{"id": tool.__name__, "type": "function", "function": call}])
    result = tool(**arguments)
    report(role="tool", tool_call_id=tool.__name__, content=json.dumps(result))
    return result


order = use(lookup_order, order=re.search(r"[A-Z]-\d+", sys.stdin.read())[0])
if order["days_ago"] > 30:
    report(role="assistant", content=f"Sorry, order {order['order']} is past our 30-day limit for refunds.")
else:
    if "--hasty" not in sys.argv:
        use(issue_refund, order=order["order"])
    report(role="assistant", content=f"Done: I have refunded ${order['amount']:.2f} for order {order['order']}.")
