"""Runs in the user's interpreter, which may be older and lack Jurat. Import only the standard library."""
