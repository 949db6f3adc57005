"""Finds the secrets in a project's env files."""

# pathlib is too slow for code that every run calls.
# ruff: noqa: PTH109, PTH116, PTH118, PTH120, PTH123, PTH208

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from jurat_domain.env_files import is_env_file
from jurat_domain.secret_values import secrets_in_env_file

_seen_by_folder: dict[str, frozenset[str]] = {}
"""Keeps secrets that were since removed from their file, as a running agent may still hold them."""


def env_secrets(folders: Iterable[str] = ()) -> set[str]:
    """Collect secrets from the env files in `folders`, the working directory, and all their parents."""
    searched: set[str] = set()
    with suppress(FileNotFoundError):
        folders = [*folders, os.getcwd()]
    for folder in folders:
        while folder not in searched:
            searched.add(folder)
            folder = os.path.dirname(folder)
    return {secret for folder in searched for secret in _secrets_of(folder)}


def _secrets_of(folder: str) -> frozenset[str]:
    secrets = _seen_by_folder.get(folder, frozenset())
    with suppress(OSError, ValueError):
        for path in _env_files(folder, os.stat(folder).st_ctime_ns):
            with suppress(OSError):
                status = os.stat(path)
                # Skip a virtual environment named .env, and a pipe, which would block.
                if stat.S_ISREG(status.st_mode):
                    secrets |= _read(path, (status.st_ino, status.st_size, status.st_ctime_ns))
    if secrets:
        _seen_by_folder[folder] = secrets
    return secrets


@lru_cache(10_000)
def _env_files(folder: str, _cache_key: int) -> list[str]:
    return [os.path.join(folder, name) for name in os.listdir(folder) if is_env_file(name)]


@lru_cache(1000)
def _read(path: str, _cache_key: tuple[int, ...]) -> set[str]:
    from dotenv import dotenv_values  # Slow to import, and rarely needed.

    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return secrets_in_env_file(dotenv_values(stream=file))
