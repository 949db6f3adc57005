"""Creates, changes and authenticates API keys."""

import hmac
import secrets

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_domain.events import KeySaved
from jurat_domain.keys import Key, KeyRequest, NewKey, Role, fingerprint, key_id
from jurat_domain.refusals import Conflict, Forbidden, NotFound, Unauthenticated

OPERATOR = Key(id="operator", name="operator", role="admin")
"""The identity behind JURAT_ADMIN_KEY."""


async def authenticate(log: Log, secret: str, operator_secret: str | None) -> Key:
    if operator_secret and hmac.compare_digest(fingerprint(secret), fingerprint(operator_secret)):
        return OPERATOR
    saved = await log.root.last(subjects.key(key_id(secret)), KeySaved)
    if saved is None or not hmac.compare_digest(saved.fingerprint, fingerprint(secret)):
        raise Unauthenticated("this API key is not known")
    if saved.key.revoked_at:
        raise Unauthenticated("this API key was revoked")
    return saved.key


async def create(log: Log, by: Key, request: KeyRequest) -> NewKey:
    by.require("admin", "make a key")
    if by.project:
        request.project = by.choose_project(request.project)
    return await save(log, request, f"jurat_{secrets.token_urlsafe(32)}")


async def save(log: Log, request: KeyRequest, secret: str) -> NewKey:
    """Store a key unless it exists, so that saving again cannot undo a revocation."""
    key = Key(**vars(request), id=key_id(secret), created_at=now())
    await log.root.append(KeySaved(at=now(), key=key, fingerprint=fingerprint(secret)))
    return NewKey(**vars(key), key=secret)


async def reauthorize(log: Log, id_: str, role: Role, action: str) -> Key:
    """Return the key with this id, unless it has been revoked or lacks the role."""
    if id_ == OPERATOR.id:
        return OPERATOR
    key = (await _last(log, id_))[0].key
    if key.revoked_at:
        raise Forbidden(f"the key '{key.name}' was revoked")
    try:
        key.require(role, action)
    except Forbidden:
        raise Forbidden(f"the key '{key.name}' is now a {key.role}, and it takes the {role} role to {action}") from None
    return key


async def name_of(log: Log, id_: str) -> str | None:
    if id_ == OPERATOR.id:
        return OPERATOR.name
    saved = await log.root.last(subjects.key(id_), KeySaved)
    return saved.key.name if saved else None


async def _last(log: Log, id_: str, project: str | None = None) -> tuple[KeySaved, int]:
    saved, sequence = await log.root.last_with_sequence(subjects.key(id_), KeySaved)
    if saved is None or project not in (None, saved.key.project):
        raise NotFound(f"there is no key '{id_}'")
    return saved, sequence


async def _update_unless_revoked(log: Log, by: Key, id_: str, **fields: object) -> Key:
    while True:
        saved, sequence = await _last(log, id_, by.project)
        key = saved.key.model_copy(update=fields)
        if saved.key.revoked_at or key == saved.key:
            return saved.key
        if await log.root.append(KeySaved(at=now(), key=key, fingerprint=saved.fingerprint), sequence):
            return key


async def revoke(log: Log, by: Key, id_: str) -> Key:
    by.require("admin", "revoke a key")
    return await _update_unless_revoked(log, by, id_, revoked_at=now())


async def set_role(log: Log, by: Key, id_: str, role: Role) -> Key:
    by.require("admin", "change a key's role")
    if (key := await _update_unless_revoked(log, by, id_, role=role)).revoked_at:
        raise Conflict(f"the key '{key.name}' was revoked")
    return key
