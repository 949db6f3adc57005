"""Defines each service's NATS permissions. Run as a script, it prints them as JSON for the Helm chart."""

import json
import sys
from dataclasses import dataclass, field
from typing import Any

from jurat_bus import file_store, page_store, subjects
from jurat_bus.discovery import DISCOVERY
from jurat_bus.importer_requests import GENERATION, NAMING
from jurat_bus.logins import BusRole, Login, outsider_account, own_account
from jurat_domain.base import DEFAULT_PROJECT
from jurat_domain.events import EVENTS, ExecutionLaunched

_API = "$JS.API"
_STREAMS = ("JURAT_EVENTS", "JURAT_BLOBS", "JURAT_INBOX", "JURAT_TICKETS", "JURAT_SPANS")
_EVENTS, _BLOBS, _INBOX, _SESSIONS, _SPANS = _STREAMS
_TO_OUTSIDERS = "_R_.>"
"""NATS routes replies to requests from other accounts through these subjects."""

# Allow any consumer name: temporary consumers have random names, and NATS wildcards cannot match a name prefix.
_READING = [
    f"{_API}.INFO",
    *(f"{_API}.STREAM.INFO.{stream}" for stream in _STREAMS),
    *(f"{_API}.STREAM.MSG.GET.{stream}" for stream in (_EVENTS, _BLOBS)),
    *(f"{_API}.CONSUMER.INFO.{stream}.*" for stream in (_EVENTS, _INBOX)),
    *(f"{_API}.CONSUMER.{call}.{_EVENTS}.*" for call in ("CREATE", "MSG.NEXT", "DELETE")),
]
_READ_INBOX = f"{_API}.STREAM.MSG.GET.{_INBOX}"
_READ_SPANS = f"{_API}.STREAM.MSG.GET.{_SPANS}"
_ERASING = [f"{_API}.STREAM.MSG.DELETE.{stream}" for stream in (_EVENTS, _BLOBS)]


def reply_prefix(service: str) -> str:
    return f"_JURAT.{service}"


_TO_API = f"{reply_prefix('api')}.>"


@dataclass(frozen=True)
class Rights:
    """A service's extra subjects. `permissions` adds reading the log, and appending the events the service writes."""

    sends: list[str] = field(default_factory=list)
    receives: list[str] = field(default_factory=list)


def _acks(queue: str, stream: str = _EVENTS) -> list[str]:
    """List the queue's ack subjects in both NATS formats: without and with a domain and an account."""
    return [f"$JS.ACK.{stream}.{queue}.>", f"$JS.ACK.*.*.{stream}.{queue}.>"]


def _blobs(pattern: str) -> str:
    return f"{subjects.under(subjects.BLOBS, pattern)}.*.*"


def _worker(queue: str, *sends: str) -> Rights:
    return Rights([*_acks(queue), _TO_API, *sends], [DISCOVERY])


RIGHTS = {
    "api": Rights(
        [
            *_acks("*"),
            *_ERASING,
            *subjects.in_all_projects([_blobs(subjects.runs("*", "uploaded")), _blobs(file_store.OWNERS)]),
            f"{subjects.SESSIONS}.*",
            f"{_API}.STREAM.MSG.GET.{_SESSIONS}",
            f"{subjects.SPANS}.>",
            _READ_SPANS,
            _READ_INBOX,
            GENERATION.subject,
            NAMING.subject,
            DISCOVERY,
        ],
    ),
    "importer": Rights(
        [
            *_acks("*"),
            *_acks("importer", _INBOX),
            *(f"{_API}.CONSUMER.{call}.{_INBOX}.importer" for call in ("CREATE", "MSG.NEXT")),
            _READ_SPANS,
            f"{_API}.STREAM.MSG.DELETE.{_SPANS}",
            _TO_API,
            _TO_OUTSIDERS,
        ],
        [GENERATION.subject, NAMING.subject, DISCOVERY, f"{subjects.TAKE}.>"],
    ),
    "judge": _worker("judge"),
    "notifier": Rights(_acks("*")),
    "projector": Rights(),
    "runner": _worker("runner"),
    "scheduler": _worker("scheduler", *_acks("triggers"), *_ERASING, _READ_INBOX),
    "verdict": _worker("verdict", *_ERASING),
    "provision": Rights(
        [*(f"{_API}.STREAM.CREATE.{stream}" for stream in _STREAMS), f"{_API}.CONSUMER.CREATE.{_INBOX}.importer"],
    ),
}


def permissions(service: str) -> dict[str, list[str]]:
    rights = RIGHTS[service]
    kinds = [kind for kind in EVENTS if service in kind.declaration.writers]
    patterns = subjects.patterns(*kinds)
    appends = [subjects.under(subjects.APPEND, pattern) for pattern in patterns]
    blob_owners = [*patterns, page_store.OWNER] if ExecutionLaunched in kinds else patterns
    return {
        "publish": [*subjects.in_all_projects([*appends, *map(_blobs, blob_owners)]), *rights.sends, *_READING],
        "subscribe": [f"{reply_prefix(service)}.>", *rights.receives],
    }


def for_chart() -> dict[str, Any]:
    """Build the Helm chart's accounts. Passwords are `$VARIABLES`, `who` is a login's name and `which` its project."""
    users = [{"user": name, "password": f"$NATS_{name.upper()}", "permissions": permissions(name)} for name in RIGHTS]
    users.append({"user": "operator", "password": "$NATS_OPERATOR"})  # For backups; no pod is given it.
    roles: list[BusRole] = ["publisher", "deployer", "follower", "agent"]

    def outsiders(project: str | None) -> dict[str, Any]:
        logins = (Login(name="who", role=role, password="$NATS_LOGIN", project=project) for role in roles)
        return {login.role: outsider_account(login) for login in logins}

    return {
        "account": own_account(users),
        "replyPrefixes": {name: reply_prefix(name) for name in RIGHTS},
        "outsiders": outsiders(None),
        "outsidersOfDefault": outsiders(DEFAULT_PROJECT),
        "outsidersOfProject": outsiders("which"),
    }


if __name__ == "__main__":
    sys.stdout.write(json.dumps(for_chart(), indent=2) + "\n")
