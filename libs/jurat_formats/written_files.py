"""Tracks files that an agent writes in its own folder, such as a cache, so that they do not change its version.

A runner lists these files in `.jurat/written.json`, which the next `jurat apply` reads.
"""

import fcntl
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from jurat_domain.scripts import is_code
from jurat_domain.versions import Sources
from jurat_formats.code_hints import is_written_by
from jurat_formats.documents import read_head
from jurat_formats.stamps import Stamp, stamps_of

_NOTES_FILE = ".jurat/written.json"
_PROMPT_FOLDERS = {"prompts", "templates", "skills", "instructions"}
_PROMPT_NAME = re.compile(r"(prompt|system|instructions?)\.\w+$")
_PROSE = (".md", ".mdx", ".j2", ".jinja", ".jinja2", ".tmpl", ".prompt", ".prompty")
_STATE_WORDS = "log|cache|count|counter|call|request|event|run|state|history|seen|trace|audit|session|memory|stat|usage"
_STATE_NAME = re.compile(
    rf"(^|[/._-])({_STATE_WORDS})s?(\.\w+)?$"
    r"|(^|/)(logs?|caches?|tmp|state|outputs?)/|\.(db|sqlite3?|pkl|pickle|out)$"
)
# A database, a counter, or a log whose lines start with a time or a level.
_STATE_CONTENT = re.compile(rb"SQLite format 3\0|\s*\d+\s*\Z|\[?(\d{4}-\d\d-\d\d[T ]\d|INFO\b|DEBUG\b)")


class Written(NamedTuple):
    digest: str | None
    """The file's pinned digest, from before a run wrote to it. None if a run created the file."""
    stamp: Stamp | None
    """The file's stamp after the last run. None if that run deleted the file."""


def is_always_source(name: str) -> bool:
    return is_code(name) or not _PROMPT_FOLDERS.isdisjoint(name.lower().split("/")[:-1])


def may_be_written(pinned: Sources, name: str) -> bool:
    """Guess from names, content and the agent's code whether the agent, and not a person, changed a file."""
    if is_always_source(name) or _PROMPT_NAME.search(name.lower()):
        return False
    if not name.lower().endswith(_PROSE) and name in written_files(pinned.root):
        return True
    if looks_like_state(name, Path(pinned.root, name)):
        return True
    return is_written_by(pinned.root, pinned.files, name)


def looks_like_state(name: str, file: Path) -> bool:
    """Whether a file's name or its start is that of a log, a cache, a counter or a database."""
    if name.lower().endswith(_PROSE):
        return False
    return bool(_STATE_NAME.search(name.lower()) or _STATE_CONTENT.match(read_head(file, 100)))


def written_files(root: str) -> dict[str, Written]:
    try:
        notes = json.loads(Path(root, _NOTES_FILE).read_bytes())
        return {name: Written(digest, tuple(stamp) if stamp else None) for name, (digest, stamp) in notes.items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def note_written(pinned: Sources, names: Iterable[str]) -> None:
    """Record the files that a run wrote. If recording fails, the files simply count as sources again."""
    file = Path(pinned.root, _NOTES_FILE)
    with suppress(OSError):
        file.parent.mkdir(exist_ok=True)
        with file.with_name(".gitignore").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if lock.seek(0, os.SEEK_END) == 0:
                lock.write("*\n")
            notes = written_files(pinned.root)
            names = list(names)
            stamps = stamps_of(pinned.root, names)
            notes |= {name: Written(pinned.files.get(name), stamps.get(name)) for name in names}
            draft = file.with_suffix(".new")
            draft.write_text(json.dumps({name: note for name, note in notes.items() if note.digest or note.stamp}))
            draft.replace(file)
