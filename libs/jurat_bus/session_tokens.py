"""Short-lived secrets, such as sessions. They are no history, so they have a stream of their own that forgets."""

import secrets

from jurat_bus import subjects
from jurat_bus.log import Log
from jurat_domain.keys import fingerprint


def _subject(token: str) -> str:
    return f"{subjects.TICKETS}.{fingerprint(token)}"


async def issue(log: Log, content: bytes) -> str:
    token = secrets.token_urlsafe(32)
    await log.tickets.write(_subject(token), content, after=0)
    return token


async def read(log: Log, token: str) -> bytes | None:
    message = await log.tickets.last(_subject(token))
    return message.body if message and message.body else None


async def redeem(log: Log, token: str) -> bytes | None:
    """Read it and void it. Of several who try at once, one gets it."""
    message = await log.tickets.last(_subject(token))
    if message and message.body and await log.tickets.write(message.subject, b"", after=message.sequence):
        return message.body
    return None
