"""Checking a home or a server, and saying what to do about each finding."""
