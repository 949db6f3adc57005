"""Reads users' files and programs' output, and writes reports."""
