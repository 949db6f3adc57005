"""API keys and what each role may do."""

import hashlib
from datetime import datetime
from typing import Literal, get_args

from pydantic import Field

from jurat_domain.base import DEFAULT_PROJECT, Model, Name, ProjectId
from jurat_domain.refusals import Forbidden

Role = Literal["tracer", "viewer", "deployer", "editor", "admin"]
_INCLUDED: dict[Role, set[Role]] = {
    "tracer": {"tracer"},
    "viewer": {"viewer"},
    "deployer": {"viewer", "deployer"},
    "editor": {"tracer", "viewer", "editor"},
    "admin": set(get_args(Role)),
}


def fingerprint(secret: str) -> str:
    """Hash a key. Keys are long and random, so a fast hash is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()


def key_id(secret: str) -> str:
    return fingerprint(secret)[:16]


class KeyRequest(Model):
    name: Name
    role: Role
    project: ProjectId | None = Field(None, description="The only project that the key reaches. By default, all.")


class Key(KeyRequest):
    id: str
    created_at: datetime | None = None
    revoked_at: datetime | None = None

    def may(self, role: Role) -> bool:
        return role in _INCLUDED[self.role]

    def require(self, role: Role, to: str) -> None:
        if not self.may(role):
            needed = {"deployer": "deployer or admin", "tracer": "tracer or editor"}.get(role, role)
            raise Forbidden(f"it takes the {needed} role to {to}, and this key's role is {self.role}")

    def choose_project(self, asked: str | None) -> str:
        """Return the project that was asked for, else the key's own, else the default. Refuse one out of reach."""
        if asked and self.project not in (None, asked):
            raise Forbidden(f"'{self.name}' is limited to the project '{self.project}', so it cannot reach '{asked}'")
        return asked or self.project or DEFAULT_PROJECT


class NewKey(Key):
    key: str
    """Shown once. Only its hash is kept."""
