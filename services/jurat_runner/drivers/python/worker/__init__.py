"""Runs in the user's interpreter, which may be older and lack Jurat: only the standard library is at hand."""
