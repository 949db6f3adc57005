"""Keeps the read models in Postgres. They can be rebuilt from the log."""
