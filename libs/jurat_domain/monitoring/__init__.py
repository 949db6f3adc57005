"""Watching production: traces become runs, and the runs of a window make one verdict."""
