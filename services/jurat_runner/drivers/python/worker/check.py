"""Gives a run to a check's function, and notes which parts of the run it reads."""

from __future__ import annotations

import re
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from .calling import Handler, call
from .used_files import used_files


class Fields(dict[str, Any]):
    """A dictionary whose keys are attributes too: `call.name` or `call["name"]`."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"there is no '{name}', only {', '.join(self) or 'nothing'}") from None


class Variables(Fields):
    """Ignores letter case and separators, as templates do: `vars["order_id"]` finds the column "Order ID"."""

    def __missing__(self, name: str) -> Any:
        for key, value in self.items():
            if _loose(key) == _loose(name):
                return value
        raise KeyError(name)

    def __contains__(self, name: object) -> bool:
        return _loose(name) in map(_loose, self)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401


def _loose(name: object) -> str:
    return re.sub(r"[\W_]+", "", str(name)).casefold()


class WorkspaceGone(BaseException):
    """Not an Exception, so that a check's own `except` does not take it for a missing file."""


class Run:
    def __init__(self, run: dict[str, Any], workspace_is_gone: bool) -> None:
        self._run, self._workspace_is_gone = run, workspace_is_gone
        self._read: set[str] = set()
        self.scenario: str = run["scenario"]
        self.prompt: str = run["prompt"]
        self.vars = Variables(run["vars"])
        self.seconds: float | None = run["seconds"]
        self.usage = Fields(run["usage"])

    @property
    def answer(self) -> str:
        return str(self._part("answer"))

    @property
    def steps(self) -> list[Fields]:
        return list(map(Fields, self._part("steps")))

    @property
    def tool_calls(self) -> list[Fields]:
        return list(map(Fields, self._part("tool_calls")))

    @property
    def workspace(self) -> Path | None:
        folder = self._part("workspace")
        if self._workspace_is_gone:
            raise WorkspaceGone
        return Path(folder) if folder else None

    def _part(self, name: str) -> Any:
        self._read.add(name)
        return self._run[name]


def check_handler(function: Callable[..., Any], _name: str) -> Handler:
    def handle(request: dict[str, Any]) -> dict[str, Any]:
        run = Run(request["run"], request["workspace_is_gone"])
        try:
            returned = _as_json(call(function, run, **request["with"]))
        except AssertionError as failure:
            returned = {"passed": False, "reason": str(failure) or _failed_line(failure)}
        except WorkspaceGone:
            returned = None
        return {"returned": returned, "read": sorted(run._read), "used": used_files()}

    return handle


def _as_json(returned: Any) -> Any:
    """Convert other mappings to a dict, and NumPy's booleans and numbers to Python's."""
    if isinstance(returned, Mapping):
        return {str(key): _as_json(value) for key, value in returned.items()}
    return returned.item() if getattr(returned, "shape", None) == () else returned


def _failed_line(failure: AssertionError) -> str:
    frame = traceback.extract_tb(failure.__traceback__)[-1]
    return f"{Path(frame.filename).name}:{frame.lineno}: {frame.line}"
