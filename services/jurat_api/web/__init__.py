"""The web app. Its pages call the same commands and queries as the API."""
