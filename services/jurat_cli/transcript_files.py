"""The files that `jurat runs import` is given."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from jurat_domain.limits import MAX_REPETITIONS
from jurat_domain.record import Transcript
from jurat_domain.refusals import Refusal
from jurat_formats.project_file import blaming
from jurat_formats.transcripts.files import SUFFIXES, runs_in_file


class TranscriptFiles:
    """Each is read once at the start, so a bad one stops all, and once when wanted, so none stays in memory."""

    def __init__(self, named: list[Path]) -> None:
        self._paths = [file for path in named for file in (_inside(path) if path.is_dir() else [path])]
        if len(self._paths) > MAX_REPETITIONS or next(islice(self, MAX_REPETITIONS, None), None):
            raise Refusal(f"the files hold more than the limit of {MAX_REPETITIONS:,} runs")

    def __iter__(self) -> Iterator[Transcript]:
        for path in self._paths:
            with blaming(path):
                yield from runs_in_file(path)


def _inside(folder: Path) -> list[Path]:
    if files := sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES):
        return files
    raise Refusal(f"{folder} holds no file that ends in {', '.join(SUFFIXES)}")
