"""A typed client of Jurat's API."""

from jurat_client.asynchronous import AsyncClient

__all__ = ["AsyncClient"]
