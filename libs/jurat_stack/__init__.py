"""Runs the services, NATS and Postgres as local processes with their data in a home."""
