"""Issues and checks tokens for web sessions and sign-in links. Revoking an API key ends its tokens."""

from datetime import datetime, timedelta
from typing import Literal

from jurat_bus import session_tokens
from jurat_bus.log import SESSION_DAYS, Log, now
from jurat_commands import keys
from jurat_domain.base import Model
from jurat_domain.keys import Key, fingerprint
from jurat_domain.refusals import Forbidden, Unauthenticated

Kind = Literal["session", "link"]
LIFETIME: dict[Kind, timedelta] = {"session": timedelta(days=SESSION_DAYS), "link": timedelta(hours=1)}


class _Token(Model):
    kind: Kind
    key_id: str
    operator: str
    """A hash of the operator's key, so that changing the key ends its sessions."""
    until: datetime


async def issue(log: Log, kind: Kind, key: Key, operator_secret: str | None) -> str:
    operator = _operator_hash(key.id, operator_secret)
    stored = _Token(kind=kind, key_id=key.id, operator=operator, until=now() + LIFETIME[kind])
    return await session_tokens.issue(log, stored.model_dump_json().encode())


async def key_of(log: Log, kind: Kind, token: str, operator_secret: str | None) -> Key:
    """Return the API key behind a token. A link's token works only once."""
    read = session_tokens.redeem if kind == "link" else session_tokens.read
    content = await read(log, token)
    stored = _Token.model_validate_json(content, extra="ignore") if content else None
    if (
        stored is None
        or stored.kind != kind
        or stored.until < now()
        or stored.operator != _operator_hash(stored.key_id, operator_secret)
    ):
        raise Unauthenticated("this link is used or too old" if kind == "link" else "the session has ended")
    try:
        return await keys.reauthorize(log, stored.key_id, "viewer", "sign in")
    except Forbidden as revoked:
        raise Unauthenticated(str(revoked)) from None


async def end(log: Log, token: str) -> None:
    await session_tokens.redeem(log, token)


def _operator_hash(key_id: str, operator_secret: str | None) -> str:
    return fingerprint(operator_secret or "") if key_id == keys.OPERATOR.id else ""
