"""Decide which of an agent's changes must be undone before an `after` line's success can be trusted."""

from collections.abc import Collection

from jurat_domain.changes.after_lines import AfterLine
from jurat_domain.changes.paths import is_build_file, is_within, overrides_tests, sounds_like_a_check
from jurat_domain.changes.requests import asks_to_edit
from jurat_domain.scripts import is_code


def tests_to_restore(
    lines: list[AfterLine], changed: Collection[str], given: Collection[str], editable: list[str], told: list[str]
) -> list[str]:
    """List the tests and their settings that the agent changed or added unasked.

    `given` are the files that the task came with, and `told` is what the agent was told.
    """
    tests = [path for path in changed if any(line.is_judged_by(path) for line in lines)]
    unasked = [path for path in tests if not is_within(path, editable) and not _had_to_add(path, lines, given)]
    has_tests = bool(unasked) and any(map(sounds_like_a_check, given))
    # A runner loads added code beside the given tests, where it can replace what they test.
    may_override = {path for path in unasked if has_tests and (is_code(path) or _overrides(path, given))}
    weakening = (path for path in unasked if path in given or path in may_override)
    if all(asks_to_edit(told, path) for path in weakening):
        return []
    return [path for path in unasked if not asks_to_edit(told, path)]


def _had_to_add(path: str, lines: list[AfterLine], given: Collection[str]) -> bool:
    """Whether the file is new, and a line could not have run without it."""
    if path in given or _overrides(path, given):
        return False
    return is_build_file(path) or any(line.names_exactly(path) for line in lines)


def _overrides(path: str, given: Collection[str]) -> bool:
    """Python takes a package `checks/` before `checks.py`."""
    shadows_module = path.endswith("/__init__.py") and path.replace("/__init__.py", ".py") in given
    return shadows_module or overrides_tests(path)
