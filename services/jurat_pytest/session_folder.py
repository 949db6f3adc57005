"""The temporary folder through which the processes of one pytest session share their work.

Locks tell who is alive, since the system frees a lock when its holder dies.
"""

import fcntl
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Self


class BatchFiles:
    """The files of one batch: the selected pairs that run on one stack."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.pairs = folder / "pairs.json"
        """Exists once the batch has been started."""
        self.results = folder / "results.jsonl"
        self.log = folder / "messages.log"
        self.lock = folder / "running.lock"
        """Held for as long as the batch's process lives."""

    def is_running(self) -> bool:
        with self.lock.open("ab") as lock, suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return False
        return True

    def messages(self) -> str:
        return self.log.read_text(errors="replace") if self.log.exists() else ""


class SessionFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.starting_lock = path / "starting.lock"
        self._session_lock = path / "session.lock"
        self._held: BinaryIO | None = None

    @classmethod
    def create(cls) -> Self:
        """Make the folder. Its batches go on until this process calls `cancel` or dies."""
        folder = cls(Path(tempfile.mkdtemp(prefix=".jurat-pytest-")))
        folder._held = folder._session_lock.open("ab")
        fcntl.flock(folder._held, fcntl.LOCK_EX)
        return folder

    def batch(self, number: int) -> BatchFiles:
        folder = self.path / f"batch-{number}"
        folder.mkdir(exist_ok=True)
        return BatchFiles(folder)

    def cancel(self) -> None:
        if self._held:
            fcntl.flock(self._held, fcntl.LOCK_UN)  # Closing is not enough if a test has forked.
            self._held.close()
            self._held = None

    def wait_for_cancel(self) -> None:
        _wait_until_free(self._session_lock)

    def cancel_and_wait(self) -> None:
        self.cancel()
        for batch in self._batches():
            _wait_until_free(batch.lock)

    def messages(self) -> str:
        return "".join(batch.messages() for batch in self._batches())

    def remove(self) -> None:
        self.cancel()
        shutil.rmtree(self.path, ignore_errors=True)

    def _batches(self) -> list[BatchFiles]:
        return [BatchFiles(folder) for folder in sorted(self.path.glob("batch-*"))]


def _wait_until_free(path: Path) -> None:
    with suppress(FileNotFoundError), path.open("rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
