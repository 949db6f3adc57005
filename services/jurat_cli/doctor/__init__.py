"""Holds the checks of `jurat doctor`."""
