"""A small tmpfs for the NATS servers' files, which can be filled without harm to anything else."""

import os
import subprocess
from contextlib import suppress

SIZE = 1 << 30


class Disk:
    def __init__(self, path):
        self.path, self.mounted = path.resolve(), False
        self._filler = self.path / "filler"

    def mount(self):
        """Where mounting fails, the path stays a plain folder."""
        command = ["mount", "-t", "tmpfs", "-o", f"size={SIZE},mode=700", "jurat-chaos", self.path]
        with suppress(FileNotFoundError):
            self.mounted = subprocess.run(command, capture_output=True).returncode == 0

    def unmount(self):
        if self.mounted:
            subprocess.run(["umount", self.path], check=True)

    def fill(self):
        """Take the space that is free now."""
        space = os.statvfs(self.path)
        assert self.mounted and self.path.is_mount() and space.f_blocks * space.f_frsize == SIZE, "not the rig's tmpfs"
        with self._filler.open("ab") as filler, suppress(OSError):  # A server may take some of it first.
            if free := min(space.f_bavail * space.f_frsize, SIZE - filler.tell()):
                os.posix_fallocate(filler.fileno(), filler.tell(), free)

    def free(self):
        self._filler.unlink()
