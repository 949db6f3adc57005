"""The HTTP API: writes go to the log, reads come from the read models."""
