"""Detects damage to the embedded event log before NATS starts, since NATS cuts a damaged file short.

The seal is a file that lists the streams. After NATS has stopped cleanly, it also holds a checksum of their files.
"""

import zlib
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from jurat_domain.refusals import Damaged
from jurat_stack.home import Home
from jurat_stack.notices import notify, waiting_for

_SEAL_FILE = "seal.json"
_STREAMS = "nats/jetstream/*/streams/[!.]*"
_STREAM_SETTINGS = "meta.inf"


class SealedFile(BaseModel):
    size: int
    mtime_ns: int
    crc: int


SealedFiles = dict[str, SealedFile]
"""Files by their path from the home."""


class Seal(BaseModel):
    streams: list[str] = []
    files: SealedFiles = {}


def require_intact(home: Home, thorough: bool = False) -> None:
    """Raise Damaged if a file differs from the seal. Unless `thorough`, trust one whose size and time are as sealed."""
    with waiting_for(f"the check of the event log in {home.path}"):
        if found := _first_fault(home, _read(home), thorough):
            raise Damaged.because(found)


def forget(home: Home) -> None:
    """Accept the log as it now is."""
    (home.path / _SEAL_FILE).unlink(missing_ok=True)


def set_aside(home: Home) -> Path:
    """Move the log and the read models into a new folder, and return it. The caller must hold `home.owner_lock`."""
    folder = home.folder(f"damaged-{datetime.now(UTC):%Y%m%dT%H%M%SZ}")
    home.postgres_made.unlink(missing_ok=True)
    for name in ("postgres", "nats", _SEAL_FILE):
        with suppress(FileNotFoundError):
            (home.path / name).rename(folder / name)
    return folder


def record_streams(home: Home) -> SealedFiles:
    """Reduce the seal to the list of streams, as NATS may now write. Return the files that it held."""
    seal = _read(home)
    home.write(_SEAL_FILE, Seal(streams=_streams(home, seal)).model_dump_json())
    return seal.files


def record_files(home: Home, earlier: SealedFiles) -> None:
    """Seal the files of a NATS that has stopped. Only those that differ from `earlier` in size or time are read."""
    streams = _streams(home, _read(home))
    files = {}
    for stream in streams:
        for pattern in ("meta.*", "msgs/*.blk"):
            for path in (home.path / stream).glob(pattern):
                name = str(path.relative_to(home.path))
                files[name] = _measure(path, earlier.get(name))
    home.write(_SEAL_FILE, Seal(streams=streams, files=files).model_dump_json())


def drop_if_outdated(home: Home) -> None:
    """Drop the checksums if release 0.1.0 has used the log since. Call this before nats.conf is written anew."""
    if _last_used_without_seal(home):
        record_streams(home)


def _last_used_without_seal(home: Home) -> bool:
    """Recognise the nats.conf of release 0.1.0, which writes to the log and leaves the seal as it is."""
    with suppress(FileNotFoundError):
        config = (home.path / "nats.conf").read_bytes()
        return b"store_dir" in config and b"max_file_store" not in config
    return False


def _read(home: Home) -> Seal:
    file = home.path / _SEAL_FILE
    try:
        seal = Seal.model_validate_json(file.read_bytes())
    except FileNotFoundError:
        return Seal()
    except ValidationError:
        notify(f"{file} is invalid, so the event log's files cannot be checked this time")
        forget(home)
        return Seal()
    if home.restoring.exists():  # A restore replaces the streams.
        return Seal()
    return Seal(streams=seal.streams) if _last_used_without_seal(home) else seal


def _streams(home: Home, seal: Seal) -> list[str]:
    """List the streams that exist or once did, so that one deleted under a running NATS is missed too."""
    present = home.path.glob(f"{_STREAMS}/{_STREAM_SETTINGS}")
    return sorted({*seal.streams, *(str(file.parent.relative_to(home.path)) for file in present)})


def _first_fault(home: Home, seal: Seal, thorough: bool) -> str | None:
    for stream in seal.streams:
        for name in ("nats", stream, f"{stream}/{_STREAM_SETTINGS}"):
            if not (home.path / name).exists():
                return f"{home.path / name} is missing"
    for name, sealed in seal.files.items():
        path = home.path / name
        try:
            found = _measure(path, None if thorough else sealed)
        except FileNotFoundError:
            return f"{path} is missing"
        except OSError as error:
            return f"{path} cannot be read ({error.strerror})"
        if found.size < sealed.size:
            return f"{path} was shortened from {sealed.size:,} to {found.size:,} bytes"
        if (found.size, found.crc) != (sealed.size, sealed.crc):
            return f"{path} has changed since Jurat last stopped"
    return None


def _measure(path: Path, earlier: SealedFile | None) -> SealedFile:
    status = path.stat()
    if earlier and (earlier.size, earlier.mtime_ns) == (status.st_size, status.st_mtime_ns):
        return earlier
    return SealedFile(size=status.st_size, mtime_ns=status.st_mtime_ns, crc=zlib.crc32(path.read_bytes()))
