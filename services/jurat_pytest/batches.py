"""Starts the work on the selected pairs when a test first needs it, and hands each test its result.

A batch is the pairs of the files that share a project and its folder. One process runs it on one stack, whichever
xdist worker starts it, and outlives that worker.
"""

import fcntl
import os
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

from pydantic_core import to_json

from jurat_formats.project_name import project_near
from jurat_pytest.pairs import Pair, PairResult
from jurat_pytest.session_folder import BatchFiles, SessionFolder
from jurat_stack.location import project_folder

_COMMAND = [sys.executable, "-P", "-m", "jurat_pytest.process"]
_STDERR = 2
_POLL_SECONDS = 0.05


class Batches:
    def __init__(self, folder: SessionFolder, working_folder: Path) -> None:
        self._folder = folder
        self._working_folder = working_folder
        self._terminal = os.dup(_STDERR)  # Taken now, while pytest does not capture it.
        self._environment: dict[str, str] = {}
        self._batches: list[list[Pair]] = []
        self._number_by_file: dict[Path, int] = {}
        self._results: dict[Pair, PairResult] = {}
        self._bytes_read: dict[Path, int] = {}
        self._processes: list[subprocess.Popen[bytes]] = []

    def select(self, pairs: list[Pair]) -> None:
        """Take the pairs to run, and the environment as it is before any test has changed it."""
        self._environment = dict(os.environ)
        place_of = cache(lambda file: (project_folder(file), project_near(file)))
        by_place: dict[object, list[Pair]] = {}
        for pair in dict.fromkeys(pairs):
            by_place.setdefault(place_of(pair.file), []).append(pair)
        self._batches = list(by_place.values())
        self._number_by_file = {pair.file: number for number, batch in enumerate(self._batches) for pair in batch}

    def result(self, pair: Pair) -> PairResult:
        if pair in self._results:
            return self._results[pair]
        number = self._number_by_file[pair.file]
        files = self._folder.batch(number)
        self._start_once(files, self._batches[number])
        while True:
            was_running = files.is_running()  # Asked before reading, so that no last result is missed.
            self._read_new_results(files.results)
            if pair in self._results:
                return self._results[pair]
            if not was_running:
                return PairResult.unjudged(pair, f"Jurat stopped before this had a result.\n{files.messages()[-2000:]}")
            time.sleep(_POLL_SECONDS)

    def close(self) -> None:
        os.close(self._terminal)
        for process in self._processes:
            process.poll()

    def _start_once(self, files: BatchFiles, pairs: list[Pair]) -> None:
        with self._folder.starting_lock.open("ab") as starting:
            fcntl.flock(starting, fcntl.LOCK_EX)
            if files.pairs.exists():
                return
            files.results.touch()
            files.pairs.write_bytes(to_json(pairs))
            with files.lock.open("ab") as running, files.log.open("ab") as log:
                fcntl.flock(running, fcntl.LOCK_EX)  # The process inherits this lock.
                process = subprocess.Popen(
                    [*_COMMAND, str(files.folder), str(self._terminal)],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=self._working_folder,
                    env=self._environment,
                    pass_fds=[running.fileno(), self._terminal],
                )
            self._processes.append(process)

    def _read_new_results(self, path: Path) -> None:
        with path.open("rb") as file:
            file.seek(self._bytes_read.get(path, 0))
            for line in file:
                if not line.endswith(b"\n"):  # It is still being written.
                    return
                result = PairResult.model_validate_json(line)
                self._results[result.pair] = result
                self._bytes_read[path] = file.tell()
