"""Reads files of recorded runs."""

import sys
import zlib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from jurat_domain.record import Transcript
from jurat_domain.refusals import Refusal
from jurat_formats.documents import check_size, decode, read_text
from jurat_formats.transcripts import read_runs

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

SUFFIXES = (".json", ".jsonl", ".ndjson", ".traj", ".eval")
_SAMPLES = "samples/*.json"


def runs_in_file(path: Path) -> Iterator[Transcript]:
    for run in _samples(path) if zipfile.is_zipfile(path) else read_runs(read_text(path)):
        run.name = f"{path}#{run.name}" if run.name else str(path)
        yield run


def _samples(path: Path) -> Iterator[Transcript]:
    """Read an Inspect `.eval` log: a zip with a file per sample. If a file name repeats, the last entry wins."""
    try:
        with zipfile.ZipFile(path) as archive:
            entries = {entry.filename: entry for entry in archive.infolist() if fnmatchcase(entry.filename, _SAMPLES)}
            if not entries:
                raise Refusal("is a zip file, but not an Inspect log with samples")
            for name, entry in entries.items():
                check_size(entry.file_size, name)
                for run in read_runs(decode(archive.read(entry))):
                    yield run.model_copy(update={"name": Path(name).stem})
    except (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise Refusal(f"cannot be unpacked: {error}") from None
