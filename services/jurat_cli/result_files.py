"""Checks that result files can be written, and writes them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jurat_domain.refusals import Refusal


def require_new(path: Path) -> None:
    if path.exists():
        raise Refusal(f"{path} exists already; name another file")
    require_writable(path)


def require_writable(path: Path) -> None:
    with _temporary_path(path) as temporary:
        if path.exists():
            if not path.is_file():
                raise Refusal(f"{path} cannot be written: it is not a regular file")
            path.open("ab").close()
        temporary.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch()
        temporary.unlink()


def write(path: Path, content: bytes) -> None:
    """Replace a file atomically, so that a full disk or a killed job cannot leave half a baseline."""
    with _temporary_path(path) as temporary:
        try:
            temporary.write_bytes(content)
            temporary.replace(path.resolve())
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def _temporary_path(path: Path) -> Iterator[Path]:
    try:
        yield path.resolve().parent / f".jurat-{os.urandom(8).hex()}"
    except OSError as error:
        raise Refusal(f"{path} cannot be written: {error.strerror}") from None
