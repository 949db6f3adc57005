"""Keeps the text of an agent's local sources in the embedded stack's home, so that two versions can be compared.

The log has only their digests, and an edit overwrites the file itself.
"""

import gzip
import hashlib
import os
import zlib
from contextlib import suppress
from pathlib import Path

from jurat_domain.env_files import is_env_file
from jurat_domain.literal_keys import holds_key
from jurat_domain.secrets import Secrets
from jurat_domain.versions import Sources
from jurat_formats.homes import HOME_FOLDER

MAX_FILE_BYTES = 100_000
_MAX_FILES = 200
"""For each version. Those nearest to the project's folder come first."""


def keep_texts(pinned: Sources) -> None:
    """Copy the small text files that hold no secret. Do nothing if there is no home, or if it cannot be written."""
    folder, secrets = _folder(pinned), Secrets(os.environ)
    with suppress(OSError):
        folder.mkdir(mode=0o700, exist_ok=True)
        for name in sorted(pinned.files, key=lambda name: (name.count("/"), name))[:_MAX_FILES]:
            copy = folder / _copy_name(pinned, name)
            if not copy.exists() and (text := _as_pinned(pinned, name)) is not None and not secrets.find(text):
                copy.write_bytes(gzip.compress(text.encode(), 1))


def local_text(pinned: Sources, name: str) -> str | None:
    """Read a source as it was pinned, from its copy or else from the file, if that has not changed since."""
    try:
        content = gzip.decompress((_folder(pinned) / _copy_name(pinned, name)).read_bytes())
    except (OSError, EOFError, zlib.error):
        return _as_pinned(pinned, name)
    return showable_text(pinned, name, content)


def showable_text(pinned: Sources, name: str, content: bytes) -> str | None:
    """Decode a source, unless it is large, binary or not the pinned content, or may hold a key."""
    if len(content) > MAX_FILE_BYTES or b"\0" in content or is_env_file(Path(name).name):
        return None
    if hashlib.sha256(content).hexdigest() != pinned.files[name]:
        return None
    try:
        text = content.decode()
    except UnicodeDecodeError:
        return None
    return None if holds_key(text) else text


def _as_pinned(pinned: Sources, name: str) -> str | None:
    path = Path(pinned.root, name)
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
            return showable_text(pinned, name, path.read_bytes())
    return None


def _folder(pinned: Sources) -> Path:
    return Path(os.environ.get("JURAT_HOME") or Path(pinned.root, HOME_FOLDER), "source-texts")


def _copy_name(pinned: Sources, name: str) -> str:
    """Hash the digest again, since a pin is input and might hold a path in its place."""
    return f"{hashlib.sha256(pinned.files[name].encode()).hexdigest()}.gz"
