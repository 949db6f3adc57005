"""Holds each write as a command: read the log, decide, append. The API, the bus and the CLI share them."""
