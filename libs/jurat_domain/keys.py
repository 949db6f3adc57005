"""API keys and what each role may do."""

import hashlib
from datetime import datetime
from typing import Literal, get_args

from jurat_domain.base import Model, Name
from jurat_domain.refusals import Forbidden

Role = Literal["viewer", "editor", "admin"]


def fingerprint(secret: str) -> str:
    """Hash a key. Keys are long and random, so a fast hash is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()


def key_id(secret: str) -> str:
    return fingerprint(secret)[:16]


class KeyRequest(Model):
    name: Name
    role: Role


class Key(KeyRequest):
    id: str
    created_at: datetime | None = None
    revoked_at: datetime | None = None

    def require(self, role: Role, to: str) -> None:
        if get_args(Role).index(self.role) < get_args(Role).index(role):
            raise Forbidden(f"it takes the {role} role to {to}, and this key's role is {self.role}")


class NewKey(Key):
    key: str
    """Shown once. Only its hash is kept."""
