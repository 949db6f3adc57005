"""Reads the files that `jurat runs import` is given."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from jurat_domain.limits import MAX_REPETITIONS
from jurat_domain.record import Transcript
from jurat_domain.refusals import Refusal
from jurat_formats.homes import is_in_home
from jurat_formats.project_file import errors_in_file
from jurat_formats.transcripts.files import SUFFIXES, runs_in_file


class TranscriptFiles:
    """Parses the files once to validate them and again when iterated, so that no run stays in memory."""

    def __init__(self, named: list[Path]) -> None:
        self._paths = [file for path in named for file in _files_at(path)]
        if len(self._paths) > MAX_REPETITIONS or next(islice(self, MAX_REPETITIONS, None), None):
            raise Refusal(f"the files hold more than the limit of {MAX_REPETITIONS:,} runs")

    def __iter__(self) -> Iterator[Transcript]:
        for path in self._paths:
            with errors_in_file(path):
                yield from runs_in_file(path)


def _files_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = (file for file in path.rglob("*") if file.suffix.lower() in SUFFIXES)
    if files := sorted(file for file in found if not is_in_home(file.relative_to(path), path)):
        return files
    raise Refusal(f"{path} holds no file that ends in {', '.join(SUFFIXES)}")
