"""Makes the database that each run starts with."""

import sqlite3

ORDERS = [
    ("A-1001", "shipped", 42.00, 3),
    ("A-1002", "paid", 24.50, 1),
    ("A-1003", "delivered", 59.90, 12),
    ("A-1004", "delivered", 89.00, 75),
    ("A-1005", "refunded", 33.00, 20),
    ("A-1006", "cancelled", 18.00, 9),
    ("A-1007", "paid", 120.00, 0),
    ("A-1008", "delivered", 15.00, 30),
    ("A-1009", "delivered", 480.00, 5),
    ("A-1010", "delivered", 64.00, 31),
]

with sqlite3.connect("shop.db") as database:
    database.execute("create table orders (id text primary key, status text, total real, days_old integer)")
    database.execute("create table refunds (order_id text, amount real)")
    database.executemany("insert into orders values (?, ?, ?, ?)", ORDERS)
