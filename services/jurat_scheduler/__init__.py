"""Keeps each execution's slots queued, and finishes it."""
