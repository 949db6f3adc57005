"""Configures Claude Code, and reads its events."""

import json
import re
from pathlib import Path
from typing import Any

from jurat_domain.agents.coding import CodingAgent
from jurat_domain.usage import Usage
from jurat_formats.transcripts.tokens import usage_of
from jurat_runner.drivers.coding.servers import Local, Remote

KEY, SESSION = "${secret:ANTHROPIC_API_KEY}", "session_id"
GATEWAY_URL = "ANTHROPIC_BASE_URL"
# These tools wait for a person, so no permission lets them run.
_INTERACTIVE_TOOLS = ("AskUserQuestion", "EnterPlanMode", "ExitPlanMode")
_DENIED_BY_RULE = re.compile(r"Permission to use .* has been denied|denied by your permission settings", re.DOTALL)


def prepare(
    agent: CodingAgent, home: Path, key: str, servers: dict[str, Local | Remote], sandboxed: bool
) -> tuple[list[str], dict[str, str]]:
    listed = {name: {"type": "http" if isinstance(s, Remote) else "stdio", **vars(s)} for name, s in servers.items()}
    (home / "mcp.json").write_text(json.dumps({"mcpServers": listed}))
    allowed = [f"mcp__{name}" for name in servers]
    (home / "settings.json").write_text(json.dumps({"permissions": {"allow": allowed}}))
    mode = "bypassPermissions" if agent.unrestricted(sandboxed) else "acceptEdits"
    arguments = ["--print", "--verbose", "--output-format=stream-json", f"--permission-mode={mode}"]
    arguments += [f"--mcp-config={home / 'mcp.json'}", "--strict-mcp-config"]
    env = {
        "CLAUDE_CONFIG_DIR": str(home),
        "ANTHROPIC_API_KEY": key,
        "ANTHROPIC_BASE_URL": agent.base_url or "",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        # The default of ten would spend minutes of the run's time on a wrong key.
        "CLAUDE_CODE_MAX_RETRIES": "4",
        "IS_SANDBOX": "1" if sandboxed else "",
    }
    return arguments, {name: value for name, value in env.items() if value}


def resume(session: str) -> list[str]:
    return [f"--resume={session}"]


def total_usage(before: Usage, reported: Usage, events: list[dict[str, Any]]) -> Usage:
    """Sum the tokens, which are reported per turn. Take the latest cost, which covers the whole session.

    The reader counts the excess of `modelUsage` as subagents' input. After a resume, that includes the earlier turns.
    """
    total = before + reported
    of_this_turn = sum((usage_of(event.get("usage")) for event in filter(ends_turn, events)), Usage())
    if of_this_turn.tokens and reported.tokens - of_this_turn.tokens >= before.tokens:
        total.input_tokens -= before.tokens
    return total if reported.cost is None else total.model_copy(update={"cost": reported.cost})


def failed_servers(event: dict[str, Any]) -> list[str]:
    """Claude Code carries on without a failed MCP server, which would make the run unfair."""
    return [server["name"] for server in event.get("mcp_servers", []) if server["status"] in ("failed", "needs-auth")]


def denials(events: list[dict[str, Any]]) -> list[str]:
    """List the calls that lacked an approval. What the user's own deny rules and hooks refuse is left out."""
    chosen = {event.get("tool_use_id") for event in events if _is_users_denial(event)}
    denied = [call for event in filter(ends_turn, events) for call in event.get("permission_denials") or []]
    return [
        _described(call)
        for call in denied
        if call.get("tool_name") not in _INTERACTIVE_TOOLS and call.get("tool_use_id", "") not in chosen
    ]


def _is_users_denial(event: dict[str, Any]) -> bool:
    if event.get("subtype") != "permission_denied":
        return False
    return event.get("decision_reason_type") == "hook" or bool(_DENIED_BY_RULE.search(str(event.get("message"))))


def _described(call: dict[str, Any]) -> str:
    given = call.get("tool_input") or {}
    return str(given.get("command") or f"{call.get('tool_name')} {given.get('file_path', '')}".strip())


def ends_turn(event: dict[str, Any]) -> bool:
    return event.get("type") == "result"


def error_of(event: dict[str, Any]) -> str | None:
    if event.get("subtype") == "api_retry":
        return f"reconnecting after status {event.get('error_status')}: {event.get('error')}"
    if ends_turn(event) and event.get("is_error"):
        status = f"status {event['api_error_status']}: " if event.get("api_error_status") else ""
        return f"{status}{event.get('result') or event.get('errors') or event.get('subtype')}"
    return None
