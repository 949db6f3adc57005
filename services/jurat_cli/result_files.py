"""Files that a run leaves: checked before it starts, and replaced whole when it ends."""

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
    with _draft_of(path) as draft:
        if path.exists():
            if not path.is_file():
                raise Refusal(f"{path} cannot be written: it is not a regular file")
            path.open("ab").close()
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
        draft.unlink()


def write(path: Path, content: bytes) -> None:
    """A full disk or a killed job must not leave half a baseline."""
    with _draft_of(path) as draft:
        try:
            draft.write_bytes(content)
            draft.replace(path.resolve())
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    try:
        yield path.resolve().parent / f".jurat-{os.urandom(8).hex()}"
    except OSError as error:
        raise Refusal(f"{path} cannot be written: {error.strerror}") from None
