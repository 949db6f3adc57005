"""Implements the `jurat` command."""
