"""Serves the web app, whose pages call the same commands and queries as the API."""
