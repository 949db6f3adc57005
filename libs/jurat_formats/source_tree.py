"""Lists the files in an agent's folders, without what is installed, cached or secret."""

# pathlib is too slow for code that every run calls.
# ruff: noqa: PTH111

import os
import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache

from jurat_domain.env_files import is_env_file
from jurat_domain.limits import MAX_SOURCES
from jurat_domain.scripts import is_code
from jurat_formats.homes import HOME_MARKS, is_in_home
from jurat_formats.stamps import Stamp, path_from, stamp_of

INSTALLED = {"node_modules", "site-packages", "dist-packages"}
_SKIPPED = INSTALLED | {
    *(".git", ".hg", ".svn", ".jj", ".jurat", ".venv", ".idea", ".vscode", ".DS_Store", ".coverage", "nohup.out"),
    *("__pycache__", ".cache", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox"),
    ".ipynb_checkpoints",
}
# Logs, SQLite's journals, editors' swap files, and Jurat's temporary files and run folders.
_TRANSIENT = re.compile(
    r"(\.log(\.\d[\w.-]*)?|\.pid|\.tmp|\.sw[nop]|\.egg-info|~|\.(db|sqlite3?)-(wal|shm|journal))$"
    r"|^(\.#|\.jurat-|jurat-runs-)"
)
# These entries identify a virtual or conda environment, a cache folder or a JURAT_HOME.
_MARKS_OF_SKIPPED_FOLDERS = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", *HOME_MARKS}


@lru_cache(2 * MAX_SOURCES)
def is_skipped(name: str) -> bool:
    return name in _SKIPPED or bool(_TRANSIENT.search(name)) or (is_env_file(name) and not is_code(name))


def files_under(root: str, folders: Iterable[str], left_out: Collection[str]) -> Iterator[tuple[str, Stamp]]:
    """Yield each file with its path from the root, following links."""
    home = os.path.realpath(os.path.expanduser("~"))
    for top in folders:
        # Track the real paths of each folder and its parents, to detect link cycles.
        pending = [(top, [os.path.realpath(path_from(root, top))])]
        while pending:
            folder, real_paths = pending.pop()
            prefix = "" if folder == "." else f"{folder}/"
            for entry in _entries(real_paths[-1], is_top=folder == top, is_home=real_paths[-1] == home):
                name, real = prefix + entry.name, entry.path
                try:
                    if entry.is_symlink():
                        real = os.path.realpath(real)
                        if is_env_file(real.rpartition("/")[2]) or _is_link_cycle(real, real_paths):
                            continue
                        if is_in_home(real, root):
                            continue
                    if name in left_out:
                        continue
                    if entry.is_file():
                        yield name, stamp_of(entry.stat())
                    elif entry.is_dir() and real != root:
                        pending.append((name, [*real_paths, real]))
                except OSError:
                    continue


def _entries(folder: str, is_top: bool, is_home: bool) -> list[os.DirEntry[str]]:
    try:
        entries = {entry.name: entry for entry in os.scandir(folder)}
    except OSError:
        return []  # The agent cannot list it either.
    if not is_top and not _MARKS_OF_SKIPPED_FOLDERS.isdisjoint(entries):
        return []
    # Skip dotfiles in the home folder, which hold the user's settings and keys.
    return [entry for name, entry in entries.items() if not is_skipped(name) and not (is_home and name[0] == ".")]


def _is_link_cycle(real: str, real_paths: list[str]) -> bool:
    return any(os.path.commonpath([real, above]) == real for above in real_paths)
