"""Does what follows the agent: records its changes, puts the hidden paths in place, and runs the `after` lines."""

import asyncio
import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from pydantic import JsonValue

from jurat_domain.changes import steps
from jurat_domain.changes.after_lines import AfterLine
from jurat_domain.changes.edited_tests import tests_to_restore
from jurat_domain.changes.paths import is_within
from jurat_domain.record import ToolCall, ToolResult
from jurat_domain.workspace import Workspace
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.workspace import files
from jurat_runner.workspace.baseline import Baseline
from jurat_runner.workspace.commands import remove_copies, require_scripts, run_after_line
from jurat_runner.workspace.diff import diff_of, shown_name

_MAX_NAMES = 20
# pytest also looks for these in the folder above the workspace, where the agent may write.
_READ_FROM_ABOVE = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
)
_MACHINE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EIO)


@dataclass
class AfterAgent:
    attempt: Attempt
    workspace: Workspace
    snapshot: Path | None
    """It has the hidden paths."""
    baseline: Baseline
    present: set[str]
    """The scripts of the `after` lines that the task came with."""
    bin_: Path
    """A folder out of the agent's reach, for what is taken out of the workspace."""
    _changed: list[str] = field(default_factory=list)
    _replaced: list[str] = field(default_factory=list)

    async def take_over(self) -> None:
        """Add the diff to the record, and then put the hidden paths in place."""
        attempt, hidden = self.attempt, self.workspace.hidden
        await attempt.environment.download(attempt.folder)
        with _blaming_agent():
            # Make the folder again if the agent removed it, or the resulting error would earn the agent a retry.
            is_new = files.make_folder(attempt.folder, self.bin_)
            changes = await asyncio.to_thread(self.baseline.changes)
        if is_new:
            await attempt.environment.upload(attempt.folder)
        if changes.files:
            diff = await asyncio.to_thread(diff_of, changes, attempt.shared.secrets)
            about: JsonValue = {"of": "the workspace, before and after the agent"}
            call = ToolCall(call_id=uuid4().hex, name=steps.DIFF, arguments=about, by_jurat=True)
            attempt.record += [call, ToolResult(call_id=call.call_id, text=diff, by_jurat=True)]
        for change in changes.files:
            (self._replaced if is_within(change.path, hidden) else self._changed).append(change.path)
        if self.snapshot:
            await self._put({name: self.snapshot / name for name in files.topmost(hidden)})

    async def run_lines(self, may_repeat: bool) -> None:
        """Run the lines. If they pass on tests that the agent edited, run them again on the original tests."""
        if not self.workspace.after:
            return
        await self._discard_settings_above()
        notes, to_restore = await asyncio.to_thread(self._examine_lines)
        succeeded = []
        for position, (line, note) in enumerate(zip(self.workspace.after, notes, strict=True)):
            result = await run_after_line(self.attempt, self.workspace, line, note)
            if result.exit_code == 0:
                succeeded.append(line)
            elif len(succeeded) == position:  # After a failed build, a script may well be missing.
                require_scripts(self.attempt, line, result, self.present)
        if may_repeat and to_restore and succeeded:
            await self._put({name: self.baseline.original(name) for name in to_restore})
            for line in succeeded:
                await run_after_line(self.attempt, self.workspace, line, _note(steps.RESTORED, to_restore))

    def _examine_lines(self) -> tuple[list[dict[str, JsonValue]], list[str]]:
        """Return what the record says of each line's files, and the tests that the agent changed unasked."""
        after = self.workspace.after
        if not (self._changed or self._replaced):
            return [{} for _ in after], []
        given = self.baseline.paths | self._hidden_files()
        lines = [AfterLine(line, given, self._read_given) for line in after]
        notes = [
            _note(steps.CHANGED, _used_by(line, self._changed)) | _note(steps.REPLACED, _used_by(line, self._replaced))
            for line in lines
        ]
        told = [self.attempt.context or "", *(step.text for step in self.attempt.record if step.type == "user")]
        # What stood in the way of a hidden path is gone, and putting the original back would undo the hidden path.
        changed = [name for name in self._changed if not any(is_within(path, [name]) for path in self.workspace.hidden)]
        return notes, tests_to_restore(lines, changed, given, self.workspace.editable, told)

    def _hidden_files(self) -> set[str]:
        names = set(self.workspace.hidden)
        for name in self.workspace.hidden:
            if self.snapshot and files.is_folder(self.snapshot / name):
                names.update(f"{name}/{inner}" for inner in files.list_files(self.snapshot / name).files)
        return names

    def _read_given(self, name: str) -> str:
        is_hidden = self.snapshot and is_within(name, self.workspace.hidden)
        return files.text_of(self.snapshot / name if self.snapshot and is_hidden else self.baseline.original(name))

    async def _put(self, sources: dict[str, Path | None]) -> None:
        folder = self.attempt.folder

        def replace_all() -> set[Path]:
            return {path for name in sorted(sources) for path in files.replace(folder, name, sources[name], self.bin_)}

        if not sources:
            return
        with _blaming_agent():
            touched = await asyncio.to_thread(replace_all)
        gone = {path for path in touched if not os.path.lexists(path)}
        await remove_copies(self.attempt, self.workspace, sorted(gone))
        for path in sorted(touched - gone):
            await self.attempt.environment.upload(path)

    async def _discard_settings_above(self) -> None:
        paths = [self.attempt.scratch / name for name in _READ_FROM_ABOVE]
        with _blaming_agent():
            for path in paths:
                files.discard(path, self.bin_)
        await remove_copies(self.attempt, self.workspace, paths)


def _used_by(line: AfterLine, paths: list[str]) -> list[str]:
    return [path for path in paths if line.names(path) or line.is_judged_by(path)]


def _note(argument: str, paths: list[str]) -> dict[str, JsonValue]:
    names: list[JsonValue] = [shown_name(path) for path in paths[:_MAX_NAMES]]
    if len(paths) > _MAX_NAMES:
        names.append(f"and {len(paths) - _MAX_NAMES:,} more")
    return {argument: names} if names else {}


@contextmanager
def _blaming_agent() -> Iterator[None]:
    """Fail an agent that leaves its workspace unreadable. An error would earn it a retry."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error)
        if error.errno in _MACHINE_FAULTS:
            raise Ended("error", f"the runner cannot work on the workspace: {cause}") from None
        raise Ended("failed", f"the agent left a workspace that cannot be checked: {cause}") from None
