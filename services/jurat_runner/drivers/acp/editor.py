"""Plays the editor's side of ACP: records updates, and answers requests for permission."""

import os
from pathlib import Path
from typing import Any

from acp import schema

from jurat_domain.agents.acp import AcpAgent
from jurat_formats.transcripts.steps import call
from jurat_formats.transcripts.tokens import amount
from jurat_runner.attempt import Attempt
from jurat_runner.drivers.acp.turn import Turn

_FILE_TOOL_KINDS = ("read", "edit", "delete", "move", "search")


class Editor:
    """Records an agent's updates. It lacks ACP's file and terminal methods, which would run outside the sandbox."""

    def __init__(self, agent: AcpAgent, attempt: Attempt) -> None:
        self._agent, self._attempt = agent, attempt
        self.turn = Turn()

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        match update:
            case schema.AgentMessageChunk() | schema.AgentThoughtChunk():
                self.turn.add_chunk(update)
            case schema.ToolCallStart() | schema.ToolCallProgress():
                self.turn.update_call(update)
            case schema.UsageUpdate(cost=cost, cumulative_usage=counts):
                usage = self._attempt.usage
                if cost and cost.currency == "USD":
                    usage.cost = amount(cost.amount)
                if counts:
                    usage.output_tokens = min(counts.output_tokens or 0, counts.total_tokens)
                    usage.input_tokens = counts.total_tokens - usage.output_tokens
                    usage.cached_tokens = counts.cached_read_tokens or 0

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        self.turn.update_call(tool_call)
        allowed = self._allows(self.turn.calls[tool_call.tool_call_id])
        if not allowed:
            if self._agent.is_restricted_by_default(self._attempt.environment.is_isolated):
                asked = self.turn.calls[tool_call.tool_call_id]
                self._attempt.denied.append(str(asked.get("title") or asked.get("kind") or "a call"))
            self.turn.end_call(
                tool_call.tool_call_id, "Permission denied: this agent has `permissions: workspace`.", True
            )
        for kind in ("allow_once", "allow_always") if allowed else ("reject_once", "reject_always"):
            if option := next((option for option in options if option.kind == kind), None):
                chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    def _allows(self, asked: dict[str, Any]) -> bool:
        if self._agent.unrestricted(self._attempt.environment.is_isolated):
            return True
        if asked.get("kind") in _FILE_TOOL_KINDS:
            folder = self._attempt.folder.resolve()
            paths = [part["path"] for part in asked.get("locations", []) + asked.get("content", []) if "path" in part]
            return bool(paths) and all(Path(os.path.realpath(folder / p)).is_relative_to(folder) for p in paths)
        # Build a step only to split the server from a name such as `mcp__SERVER__TOOL`.
        server = call(None, asked.get("name", asked.get("title")), None).server
        return asked.get("kind") != "execute" and server in self._agent.mcp_servers
