"""Serves the HTTP API. Writes go to the log, and reads come from the read models."""
