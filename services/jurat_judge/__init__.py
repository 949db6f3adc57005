"""Answers each evaluation of a completed run from its record."""
