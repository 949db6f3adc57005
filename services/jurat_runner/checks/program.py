"""Runs a check that is a program."""

import json
from contextlib import suppress
from typing import get_args

from pydantic import JsonValue

from jurat_domain.checks.custom import Part, ProgramCheck
from jurat_domain.custom_checks import CheckedRun, WorkspaceGone
from jurat_domain.text import parse_json
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.programs import resolved, running

_FAILED = 1


async def call_program(
    check: ProgramCheck, host: Attempt, run: CheckedRun, workspace_is_gone: bool
) -> tuple[JsonValue, list[Part]]:
    """Return the result that the program printed, and the parts of the run that it was given."""
    if workspace_is_gone and "workspace" in check.reads:
        raise WorkspaceGone
    # Leave out what is unknown, since JavaScript takes null to be under any limit.
    unknown = {"seconds"} if run.seconds is None else set()
    given = run.model_dump(exclude=unknown | (set(get_args(Part)) - set(check.reads)))
    given |= {"usage": run.usage.model_dump(exclude_none=True), "with": check.arguments}
    printed = bytearray()
    async with running(host, check, resolved(check.program, host)) as program:
        code = await program.communicate(json.dumps(given).encode() + b"\n", printed)
        result = _result_in(printed.decode(errors="replace"))
        # A crash often exits with 1 too, so that code is a failure only beside a result that says so.
        says_failed = result is False or (isinstance(result, dict) and result.get("passed") is False)
        if code != 0 and not (code == _FAILED and says_failed):
            raise program.failure(code)
    if result is None:
        raise Ended("error", "the program's output must end in true, false or a JSON object with `passed`")
    return result, check.reads


def _result_in(printed: str) -> JsonValue:
    """Parse the JSON that ends the output: its last line, or an indented object."""
    text = "\n" + printed.strip()
    for start in (text.rfind("\n"), text.rfind("\n{")):
        with suppress(ValueError):
            result: JsonValue = parse_json(text[start:])
            return result
    return None
