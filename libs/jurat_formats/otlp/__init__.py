"""OTLP over HTTP: its requests and responses, and the runs that its spans make."""
