"""Signing in to the web app. A session stands for a key, and ends when that is revoked."""

from datetime import datetime, timedelta
from typing import Literal

from jurat_bus import session_tokens
from jurat_bus.log import TICKET_DAYS, Log, now
from jurat_commands import keys
from jurat_domain.base import Model
from jurat_domain.keys import Key, fingerprint
from jurat_domain.refusals import Forbidden, Unauthenticated

Kind = Literal["session", "link"]
LIFE: dict[Kind, timedelta] = {"session": timedelta(days=TICKET_DAYS), "link": timedelta(hours=1)}


class _Ticket(Model):
    kind: Kind
    key_id: str
    operator: str
    """So that changing the operator's key ends its sessions."""
    until: datetime


async def issue(log: Log, kind: Kind, key: Key, operator_secret: str | None) -> str:
    ticket = _Ticket(kind=kind, key_id=key.id, operator=_mark(key.id, operator_secret), until=now() + LIFE[kind])
    return await session_tokens.issue(log, ticket.model_dump_json().encode())


async def key_of(log: Log, kind: Kind, token: str, operator_secret: str | None) -> Key:
    """A link works once."""
    content = await (session_tokens.redeem if kind == "link" else session_tokens.read)(log, token)
    ticket = _Ticket.model_validate_json(content, extra="ignore") if content else None
    if (
        not ticket
        or (ticket.kind, ticket.operator) != (kind, _mark(ticket.key_id, operator_secret))
        or ticket.until < now()
    ):
        raise Unauthenticated("this link is used or too old" if kind == "link" else "the session has ended")
    try:
        return await keys.still_able(log, ticket.key_id, "viewer", "sign in")
    except Forbidden as revoked:
        raise Unauthenticated(str(revoked)) from None


async def end(log: Log, token: str) -> None:
    await session_tokens.redeem(log, token)


def _mark(key_id: str, operator_secret: str | None) -> str:
    return fingerprint(operator_secret or "") if key_id == keys.OPERATOR.id else ""
