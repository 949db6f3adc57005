"""Turns a project as it is written, with tables, variables and files, into plain agents and scenarios."""
