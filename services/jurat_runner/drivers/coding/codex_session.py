"""Recovers the commands that Codex's own sandbox refused. Codex leaves them out of its events, but not its session."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from jurat_formats.transcripts.values import decoded

_FAILED = re.compile(r"^(?:Process exited with code|Exit code:) (?P<code>[1-9]\d*)$", re.MULTILINE)


class Session:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._known: set[str] = set()

    def complete(self, printed: str) -> str:
        """Add an event for each failed command that a turn's output lacks, after the command before it."""
        lines = printed.split("\n")
        events = [event if isinstance(event := decoded(line), dict) else {} for line in lines]
        listed = {position: command for position, event in enumerate(events) if (command := _command_of(event))}
        previous = next((position for position, event in enumerate(events) if event.get("type") == "turn.started"), 0)
        for call_id, command, output in self._new_commands():
            position = next((position for position, each in listed.items() if each == command), None)
            if position is not None:
                del listed[position]
                previous = max(previous, position)
            elif failed := _FAILED.search(output.partition("Output:\n")[0]):
                item = {"id": call_id, "type": "command_execution", "command": command, "status": "failed"}
                ending = {"aggregated_output": output.partition("Output:\n")[2], "exit_code": int(failed["code"])}
                lines[previous] += "\n" + json.dumps({"type": "item.completed", "item": item | ending})
        return "\n".join(lines)

    def _new_commands(self) -> Iterator[tuple[str, str, str]]:
        """Yield the id, line and output of each command that no earlier turn ran."""
        commands = {}
        for item in self._items():
            call_id = str(item.get("call_id"))
            if item.get("type") == "function_call" and call_id not in self._known:
                arguments = decoded(str(item.get("arguments")))
                command = arguments.get("cmd", arguments.get("command")) if isinstance(arguments, dict) else None
                if isinstance(command, str) and item.get("name") in ("exec_command", "shell_command"):
                    commands[call_id] = command
            elif item.get("type") == "function_call_output" and call_id in commands:
                self._known.add(call_id)
                yield call_id, commands.pop(call_id), str(item.get("output"))

    def _items(self) -> Iterator[dict[str, Any]]:
        for file in sorted(self._home.glob("sessions/*/*/*/*.jsonl")):
            if file.is_symlink() or not file.is_file():
                continue
            with file.open(errors="replace") as lines:
                for entry in (decoded(line) for line in lines if "function_call" in line):
                    if isinstance(entry, dict) and isinstance(item := entry.get("payload"), dict):
                        yield item


def _command_of(event: dict[str, Any]) -> str | None:
    """Return the line of a completed command, which Codex prints as `/bin/bash -c LINE`."""
    item = event.get("item")
    if event.get("type") == "item.completed" and isinstance(item, dict) and item.get("type") == "command_execution":
        with suppress(ValueError, IndexError):
            return shlex.split(str(item.get("command")))[-1]
    return None
