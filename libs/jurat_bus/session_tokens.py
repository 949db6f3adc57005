"""Stores short-lived secrets, such as sessions, in a stream whose messages expire."""

import secrets

from jurat_bus import subjects
from jurat_bus.log import Log
from jurat_domain.keys import fingerprint


def _subject(token: str) -> str:
    return f"{subjects.SESSIONS}.{fingerprint(token)}"


async def issue(log: Log, content: bytes) -> str:
    token = secrets.token_urlsafe(32)
    await log.sessions.write(_subject(token), content, after=0)
    return token


async def read(log: Log, token: str) -> bytes | None:
    message = await log.sessions.last(_subject(token))
    return message.body if message and message.body else None


async def redeem(log: Log, token: str) -> bytes | None:
    """Read and revoke a token. Only one concurrent caller gets its content."""
    message = await log.sessions.last(_subject(token))
    if message and message.body and await log.sessions.write(message.subject, b"", after=message.sequence):
        return message.body
    return None
