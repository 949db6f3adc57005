"""Configures Codex, and reads its events."""

import json
import re
from pathlib import Path
from typing import Any

from jurat_domain.agents.coding import CodingAgent
from jurat_domain.usage import Usage
from jurat_runner.drivers.coding.servers import Local, Remote

KEY, SESSION = "${secret:OPENAI_API_KEY}", "thread_id"
GATEWAY_URL = "OPENAI_BASE_URL"
# What a command prints when Codex's sandbox keeps it from a file or the network, or cannot start.
_REFUSED = re.compile(
    r"read-only file system|operation not permitted|could not resolve host|failure in name resolution|EAI_AGAIN"
    r"|network is unreachable|^(?:bwrap|sandbox-exec): ",
    re.IGNORECASE | re.MULTILINE,
)


def prepare(
    agent: CodingAgent, home: Path, key: str, servers: dict[str, Local | Remote], sandboxed: bool
) -> tuple[list[str], dict[str, str]]:
    settings: dict[str, object] = {
        "approval_policy": "never",
        "sandbox_mode": "danger-full-access" if agent.unrestricted(sandboxed) else "workspace-write",
        # Forbid writes to /tmp, which holds other runs' workspaces.
        "sandbox_workspace_write": {"exclude_slash_tmp": True},
        "check_for_update_on_startup": False,
        "analytics": {"enabled": False},
        "feedback": {"enabled": False},
        # Plugins and apps would download a catalogue on every attempt.
        "features": {"plugins": False, "apps": False},
        "mcp_servers": {name: _server(server) for name, server in servers.items()},
    }
    if agent.base_url:
        gateway = {"name": "gateway", "base_url": agent.base_url} | ({"env_key": "CODEX_API_KEY"} if key else {})
        settings |= {"model_provider": "gateway", "model_providers": {"gateway": gateway}}
    (home / "config.toml").write_text("".join(f"{k} = {_toml(v)}\n" for k, v in settings.items()), encoding="utf-8")
    env = {"CODEX_HOME": str(home)} | ({"CODEX_API_KEY": key} if key else {})
    return ["exec", "--json", "--skip-git-repo-check"], env


def resume(session: str) -> list[str]:
    return ["resume", session, "-"]


def total_usage(before: Usage, reported: Usage, events: list[dict[str, Any]]) -> Usage:
    """Take the latest report, which covers the whole session."""
    return reported if reported.tokens else before


def denials(events: list[dict[str, Any]]) -> list[str]:
    """List the commands that Codex declined, or that its sandbox made fail."""
    items = [event.get("item") or {} for event in events if event.get("type") == "item.completed"]
    return [str(item.get("command") or item.get("type")) for item in items if _was_denied(item)]


def _was_denied(item: dict[str, Any]) -> bool:
    is_refused = item.get("status") == "failed" and _REFUSED.search(str(item.get("aggregated_output")))
    return bool(is_refused) or item.get("status") == "declined"


def ends_turn(event: dict[str, Any]) -> bool:
    return event.get("type") in ("turn.completed", "turn.failed")


def error_of(event: dict[str, Any]) -> str | None:
    if event.get("type") not in ("turn.failed", "error"):
        return None
    error = event.get("error", event)
    return str(error.get("message") if isinstance(error, dict) else error)


def _server(server: Local | Remote) -> dict[str, object]:
    place = {"url": server.url, "http_headers": server.headers} if isinstance(server, Remote) else vars(server)
    return {**place, "required": True, "default_tools_approval_mode": "approve"}


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
