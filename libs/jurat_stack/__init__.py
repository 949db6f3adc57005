"""Runs the services, NATS and Postgres as local processes under JURAT_HOME."""
