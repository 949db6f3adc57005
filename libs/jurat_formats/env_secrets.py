"""Finds the secrets in a project's env files."""

# Every run looks at these folders, and pathlib would take most of that time.
# ruff: noqa: PTH109, PTH116, PTH118, PTH120, PTH123, PTH208

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from jurat_domain.env_files import is_env_file
from jurat_domain.secret_values import secrets_in_env_file

_seen: dict[str, frozenset[str]] = {}
"""Secrets by folder. One stays after an edit, since a process of the agent's that loaded it may still run."""


def env_secrets(folders: Iterable[str] = ()) -> set[str]:
    """Collect the secrets of the env files in these folders, the current one, and all above them."""
    searched: set[str] = set()
    with suppress(FileNotFoundError):
        folders = [*folders, os.getcwd()]
    for folder in folders:
        while folder not in searched:
            searched.add(folder)
            folder = os.path.dirname(folder)
    return {secret for folder in searched for secret in _secrets_of(folder)}


def _secrets_of(folder: str) -> frozenset[str]:
    """Read a folder's env files. One that this process cannot read is skipped: its agents cannot either."""
    secrets = _seen.get(folder, frozenset())
    with suppress(OSError, ValueError):
        for path in _env_files(folder, os.stat(folder).st_ctime_ns):
            with suppress(OSError):
                status = os.stat(path)
                # A virtual environment may be called .env, and reading a pipe would block.
                if stat.S_ISREG(status.st_mode):
                    secrets |= _read(path, (status.st_ino, status.st_size, status.st_ctime_ns))
    if secrets:
        _seen[folder] = secrets
    return secrets


@lru_cache(10_000)
def _env_files(folder: str, _changed_at: int) -> list[str]:
    return [os.path.join(folder, name) for name in os.listdir(folder) if is_env_file(name)]


@lru_cache(1000)
def _read(path: str, _state: tuple[int, ...]) -> set[str]:
    from dotenv import dotenv_values  # Most services never meet an env file.

    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return secrets_in_env_file(dotenv_values(stream=file))
