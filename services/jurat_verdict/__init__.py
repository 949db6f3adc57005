"""Gives each run its verdict."""
