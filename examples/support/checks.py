"""Checks what the agent did to the database, whatever it told the customer."""

import sqlite3


def end_state(run, status, refunded):
    database = sqlite3.connect(run.workspace / "shop.db")
    order = run.vars["order"]
    [found] = database.execute("select status from orders where id = ?", [order]).fetchone() or [""]
    refunds = database.execute("select order_id, amount from refunds").fetchall()

    assert found == status, f"Order {order} is {found}, and should be {status}."
    assert refunds == ([(order, refunded)] if refunded else []), f"The refunds are {refunds}."
    return {"passed": True, "reason": f"Order {order} is {found or 'unknown'}, with ${refunded:.2f} paid back."}
