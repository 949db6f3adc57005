"""Builds the NATS accounts and their permissions.

Each outsider (a login that is not a Jurat service) gets its own account. Permissions do not cover reply subjects,
so in a shared account an outsider could make the server send a reply to any subject.
"""

from typing import Any, Literal

from jurat_bus import subjects
from jurat_domain.base import DEFAULT_PROJECT, Id, Model, ProjectId
from jurat_domain.events import EVENTS

BusRole = Literal["publisher", "deployer", "follower", "agent", "local"]
"""An `agent` login's name is its external agent's id. `local` has the rights of all other roles, for any name."""
_FOR_ADMINS = subjects.in_all_projects(subjects.patterns(*(kind for kind in EVENTS if kind.declaration.for_admins)))


class Login(Model):
    name: Id
    role: BusRole
    password: str
    project: ProjectId | None = None
    """The only project that it reaches. Its subjects name no project, and the server maps them."""

    @property
    def user(self) -> str:
        user = self.name if self.role == "local" else f"{self.role}-{self.name}"
        return f"{self.project}+{user}" if self.project else user

    def sends(self) -> list[str]:
        return {
            "publisher": [subjects.inbox(self.name)],
            "deployer": [subjects.deployer_inbox(self.name)],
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
    other_projects = [subjects.naming_project("*", subjects.ALL)] if login.project else []
    permissions = {
        "publish": sends or {"deny": [">"]},
        "subscribe": {"allow": [*receives, "_INBOX.>"], "deny": [*_FOR_ADMINS, *other_projects]},
    }
    imports = []
    for subject in sends:
        # Name even the default project, which tells the importer that the sender is limited to it.
        target = subjects.naming_project(login.project, subject) if login.project else subject
        imports.append(_import("service", target, subject))
    for subject in receives:
        imports.append(_import("stream", subjects.in_project(login.project or DEFAULT_PROJECT, subject), subject))
    return {"users": [{"user": login.user, "password": login.password, "permissions": permissions}], "imports": imports}


def _import(kind: str, in_jurat: str, for_outsider: str) -> dict[str, Any]:
    renamed = {"to": for_outsider} if for_outsider != in_jurat else {}
    return {kind: {"account": "JURAT", "subject": in_jurat}} | renamed
