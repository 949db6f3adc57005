"""Calls an assertion that was imported from promptfoo, as a check of Jurat's."""

from __future__ import annotations

import inspect
import json
import sys
import types
from operator import attrgetter
from typing import Any


class Context(dict):  # type: ignore[type-arg]
    def __missing__(self, key: str) -> Any:
        sys.exit(f"Jurat has no context['{key}'].")

    def get(self, key: str, default: Any = None) -> Any:
        return default if key == "config" and key not in self else self[key]


def call(run: dict[str, Any], given: dict[str, Any]) -> Any:
    module = sys.modules["assertion"] = types.ModuleType("assertion")
    exec(given["code"], vars(module))
    assertion = attrgetter(given.get("function", "get_assert"))(module)
    context = Context(prompt=run["prompt"], vars=given.get("vars", {}))
    if "config" in given:
        context["config"] = given["config"]
    text = run["answer"].strip() if given.get("trim") else run["answer"]
    try:
        value = assertion(json.loads(text) if given.get("parse") else text, context)
        if inspect.iscoroutine(value):
            import asyncio  # Slow to import.

            value = asyncio.run(value)
    except (AssertionError, json.JSONDecodeError) as error:
        return {"pass": False, "score": 0, "reason": f"{type(error).__name__}: {error}"}
    return value


def result_of(value: Any, threshold: float) -> dict[str, Any]:
    reason: Any = f"The assertion returned {value!r}."
    if isinstance(value, str) and value.startswith("{"):
        value = json.loads(value)
    if str(value).lower() in ("true", "false"):
        return {"passed": str(value).lower() == "true", "reason": reason}
    if isinstance(value, dict):
        passed, score, reason = value.get("pass", value.get("pass_")), value.get("score"), value.get("reason")
        if not (isinstance(passed, bool) and isinstance(score, (int, float)) and isinstance(reason, str)):
            sys.exit(f"The assertion returned {value!r}, which lacks a pass, a score or a reason.")
    else:
        score = float(value)
        passed = bool(threshold) or score > 0
    if threshold and not score >= threshold:
        passed = False
    return {"passed": passed, "score": min(100, max(0, score * 100)), "reason": reason}


if __name__ == "__main__":
    run = json.load(sys.stdin)
    result = result_of(call(run, run["with"]), run["with"].get("threshold", 0))
    sys.stdout.write(f"\n{json.dumps(result)}\n")
