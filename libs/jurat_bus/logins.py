"""Builds the NATS accounts and their permissions.

Each outsider (a login that is not a Jurat service) gets its own account. Permissions do not cover reply subjects,
so in a shared account an outsider could make the server send a reply to any subject.
"""

from typing import Any, Literal

from jurat_bus import subjects
from jurat_domain.base import Id, Model
from jurat_domain.events import EVENTS

BusRole = Literal["publisher", "follower", "agent", "local"]
"""An `agent` login's name is its external agent's id. `local` has the rights of all other roles, for any name."""
_ADMIN_ONLY_SUBJECTS = subjects.patterns(*(kind for kind in EVENTS if kind.declaration.for_admins))


class Login(Model):
    name: Id
    role: BusRole
    password: str

    @property
    def user(self) -> str:
        return self.name if self.role == "local" else f"{self.role}-{self.name}"

    def sends(self) -> list[str]:
        return {
            "publisher": [subjects.inbox(self.name)],
            "follower": [],
            "agent": [subjects.agent_inbox(self.name), subjects.take(self.name)],
            "local": [f"{subjects.INBOX}.>", f"{subjects.TAKE}.>"],
        }[self.role]


def accounts(service_password: str, logins: list[Login]) -> dict[str, Any]:
    own = own_account([{"user": "service", "password": service_password}])
    return {"JURAT": own} | {login.user.replace(".", "~"): outsider_account(login) for login in logins}


def own_account(users: list[dict[str, Any]]) -> dict[str, Any]:
    exports = [{"service": f"{subjects.INBOX}.>"}, {"service": f"{subjects.TAKE}.>"}, {"stream": subjects.ALL}]
    return {"jetstream": "enabled", "users": users, "exports": exports}


def outsider_account(login: Login) -> dict[str, Any]:
    sends = login.sends()
    receives = [subjects.ALL] if login.role in ("follower", "local") else []
    permissions = {
        "publish": sends or {"deny": [">"]},
        "subscribe": {"allow": [*receives, "_INBOX.>"], "deny": _ADMIN_ONLY_SUBJECTS},
    }
    return {
        "users": [{"user": login.user, "password": login.password, "permissions": permissions}],
        "imports": [{"service": {"account": "JURAT", "subject": subject}} for subject in sends]
        + [{"stream": {"account": "JURAT", "subject": subject}} for subject in receives],
    }
