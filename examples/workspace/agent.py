"""Stands in for a coding agent. It knows one repair."""

from pathlib import Path

prices = Path("prices.py")
prices.write_text(prices.read_text().replace("cents + cents * percent // 100", "cents - (cents * percent // 100)"))
print("The discount is now taken off.")
