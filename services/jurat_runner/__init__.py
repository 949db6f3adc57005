"""Runs agents and records what they do."""
