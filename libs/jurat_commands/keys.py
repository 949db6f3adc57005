"""Making, revoking and recognising API keys."""

import hmac
import secrets

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_domain.events import KeySaved
from jurat_domain.keys import Key, KeyRequest, NewKey, fingerprint, key_id
from jurat_domain.refusals import NotFound, Unauthenticated

OPERATOR = Key(id="operator", name="operator", role="admin")
"""Whoever holds the key that the api service was started with."""


async def authenticate(log: Log, secret: str, operator_secret: str | None) -> Key:
    if operator_secret and hmac.compare_digest(fingerprint(secret), fingerprint(operator_secret)):
        return OPERATOR
    saved = await log.last(subjects.key(key_id(secret)), KeySaved)
    if saved is None or not hmac.compare_digest(saved.fingerprint, fingerprint(secret)):
        raise Unauthenticated("this API key is not known")
    if saved.key.revoked_at:
        raise Unauthenticated("this API key was revoked")
    return saved.key


async def create(log: Log, by: Key, request: KeyRequest) -> NewKey:
    by.require("admin", "make a key")
    secret = f"jurat_{secrets.token_urlsafe(32)}"
    key = Key(id=key_id(secret), name=request.name, role=request.role, created_at=now())
    await log.append(KeySaved(at=now(), key=key, fingerprint=fingerprint(secret)))
    return NewKey(**vars(key), key=secret)


async def revoke(log: Log, by: Key, id_: str) -> Key:
    by.require("admin", "revoke a key")
    while True:
        history = [stored async for stored in log.read(subjects.key(id_))]
        if not history or not isinstance(saved := history[-1].event, KeySaved):
            raise NotFound(f"there is no key '{id_}'")
        if saved.key.revoked_at:
            return saved.key
        revoked = saved.key.model_copy(update={"revoked_at": now()})
        await log.append(KeySaved(at=now(), key=revoked, fingerprint=saved.fingerprint), history[-1].sequence)
