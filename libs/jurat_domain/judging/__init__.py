"""Verify a judge's reply, decide its result, and measure its agreement with people."""
