"""All that knows SQL: read models that can be dropped and rebuilt from the log."""
