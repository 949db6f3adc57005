"""Writes an agent's changes as a unified diff of bounded size, which says what it leaves out."""

import difflib
import json
from collections import Counter
from pathlib import Path

from jurat_domain.env_files import is_env_file
from jurat_domain.secrets import Secrets
from jurat_runner.workspace.baseline import Change, Changes, kind_of
from jurat_runner.workspace.files import content_of

MAX_DIFF = 60_000
MAX_PER_FILE = 20_000
MAX_FILES_SHOWN = 100
MAX_FILES_NAMED = 200
MAX_FILE_BYTES = 1_000_000
_MAX_LINE = 1000
_MAX_FOLDERS_NAMED = 10
_CONTEXT = 3
# difflib's time grows with the product of the two lengths, or faster.
_MAX_LINE_PAIRS = 4_000_000


class _NotShown(Exception):
    """Says why a file's content is left out."""


def diff_of(changes: Changes, secrets: Secrets) -> str:
    # Show edits before new files, of which a build may leave thousands.
    files = sorted(changes.files, key=lambda change: (change.before is None, change.path.count("/")))
    parts = [_summary(files)]
    shown = size = 0
    while shown < min(len(files), MAX_FILES_SHOWN) and size < MAX_DIFF:
        parts.append(_file_diff(files[shown], secrets))
        size += len(parts[-1])
        shown += 1
    if rest := files[shown:]:
        parts.append(f"[Left out, as the diff is too long: the content of {_count(len(rest), 'more file')}]")
        parts += [f"[{_verb(change)}: {shown_name(change.path)}]" for change in rest[:MAX_FILES_NAMED]]
    if unnamed := rest[MAX_FILES_NAMED:]:
        parts.append(f"[Left out: the names of {_count(len(unnamed), 'more file')}]")
    if changes.skipped:
        names = sorted({shown_name(Path(folder).name) for folder in changes.skipped})
        parts.append(f"[Not compared: folders named {', '.join(names[:_MAX_FOLDERS_NAMED])}]")
    return secrets.mask("\n".join(parts))


def shown_name(path: str) -> str:
    """Quote a name that holds a line break or is not UTF-8."""
    return path if path.isprintable() else json.dumps(path)


def _summary(files: list[Change]) -> str:
    counts = Counter(map(_verb, files))
    phrases = [f"{verb} {_count(count, 'file')}" for verb, count in counts.items()]
    return f"The agent {', '.join(phrases)}."


def _verb(change: Change) -> str:
    if change.before is None:
        return "added"
    return "changed" if change.after else "deleted"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _file_diff(change: Change, secrets: Secrets) -> str:
    name = shown_name(change.path)
    lines = [f"--- a/{name}" if change.before else "--- /dev/null"]
    lines.append(f"+++ b/{name}" if change.after else "+++ /dev/null")
    try:
        kinds = [kind_of(side) for side in (change.before, change.after) if side]
        if set(kinds) != {"file"}:
            lines.append(f"[{', now '.join(dict.fromkeys(kinds))}]")
        if any(map(is_env_file, change.path.split("/"))):
            raise _NotShown("an env file")
        hunks = _hunks(_lines(change.before, secrets), _lines(change.after, secrets))
    except _NotShown as why:
        hunks = [f"[Left out: the content of {why}]"]
    except OSError as error:
        hunks = [f"[Left out: the content, which cannot be read: {error.strerror}]"]
    if not hunks and change.before and change.after and len(set(kinds)) == 1:
        hunks = ["[Only a masked secret changed]"]
    return "\n".join(lines + _within_limit(hunks))


def _lines(file: Path | None, secrets: Secrets) -> list[str]:
    if file is None:
        return []
    if (size := file.lstat().st_size) > MAX_FILE_BYTES:
        raise _NotShown(f"a large file, of {size:,} bytes")
    content = content_of(file, MAX_FILE_BYTES)
    if b"\0" in content:
        raise _NotShown(f"a binary file, of {size:,} bytes")
    # Mask first: a secret is not recognised once it is cut, or has a + before each of its lines.
    *whole, last = secrets.mask(content.decode(errors="backslashreplace")).split("\n")
    return [*whole, f"{last}\n\\ No newline at end of file"] if last else whole


def _hunks(old: list[str], new: list[str]) -> list[str]:
    start = max(0, _common_length(old, new) - _CONTEXT)
    end = max(0, _common_length(old[start:][::-1], new[start:][::-1]) - _CONTEXT)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if len(old) * len(new) > _MAX_LINE_PAIRS:
        return _by_counting(old, new)
    lines = []
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        lines.append(f"@@ -{_range(start, old_start, old_end)} +{_range(start, new_start, new_end)} @@")
        for kind, old_from, old_to, new_from, new_to in group:
            lines += [f"{' ' if kind == 'equal' else '-'}{line}" for line in old[old_from:old_to]]
            lines += [f"+{line}" for line in new[new_from:new_to] if kind != "equal"]
    return lines


def _by_counting(old: list[str], new: list[str]) -> list[str]:
    """List the lines that went and came, without their places."""
    before, after = Counter(old), Counter(new)
    removed = [f"-{line}" for line in (before - after).elements()]
    added = [f"+{line}" for line in (after - before).elements()]
    return ["[Left out, as the file is long: where the lines are, and lines that only moved]", *removed, *added]


def _common_length(old: list[str], new: list[str]) -> int:
    differing = (index for index, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))


def _range(offset: int, start: int, end: int) -> str:
    return f"{offset + start + 1},{end - start}" if end > start else f"{offset + start},0"


def _within_limit(lines: list[str]) -> list[str]:
    kept: list[str] = []
    size = 0
    for line in lines:
        if size > MAX_PER_FILE:
            return [*kept, f"[Left out: {_count(len(lines) - len(kept), 'more line')} of this file's diff]"]
        excess = len(line) - _MAX_LINE
        kept.append(f"{line[:_MAX_LINE]} [Left out: {_count(excess, 'character')}]" if excess > 0 else line)
        size += len(kept[-1]) + 1
    return kept
