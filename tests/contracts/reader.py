"""Follows a page of the manual as its reader would.

- A block that starts with `# NAME` is saved as that file.
- A `diff` block edits the file that it names.
- A `console` block is typed into a terminal. Each command must exit 0, or as its `# exits N` says, and must print what
  follows it. A line of `…` stands for any lines. Ids, times and the widths of columns may differ.
"""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).parents[2]
_VARYING = re.compile(r"\b[0-9a-f]{16}(-\d+)?\b|\d{4}-\d\d-\d\d \d\d:\d\d|\d+\.\d\d s\b|─+")


def blocks(page, replacements=None):
    text = (ROOT / page).read_text()
    for written, used in (replacements or {}).items():
        assert written in text
        text = text.replace(written, used)
    return re.findall(r"^```(\w*)\n(.*?)^```", text, re.M | re.S)


def _plain_lines(text):
    lines = (" ".join(_VARYING.sub("*", line).split()) for line in text.splitlines())
    return [line for line in lines if line]


def shows(expected, printed):
    pattern = "".join(r"(?:.*\n)*" if line == "…" else re.escape(line) + r"\n" for line in _plain_lines(expected))
    return re.fullmatch(pattern, "".join(f"{line}\n" for line in _plain_lines(printed))) is not None


class Reader:
    def __init__(self, jurat):
        self.folder, self._variables = jurat.folder / "reader", jurat.folder / "variables.sh"
        self.folder.mkdir()
        self._variables.touch()
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        self._env = jurat.env | {"PATH": path, "TERM": "dumb", "COLUMNS": "80"}

    def follow(self, blocks):
        for language, code in blocks:
            if language == "console":
                for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", code, re.M):
                    printed = self.type(command)
                    assert shows(expected, printed), f"$ {command}\n{printed}"
            elif language == "diff":
                self._edit(code)
            else:
                file = self.folder / re.match(r"# (\S+)\n", code)[1]
                file.parent.mkdir(exist_ok=True)
                file.write_text(code)

    def type(self, command):
        """Run a command with the variables that earlier ones set, and return what the terminal shows."""
        script = f". {self._variables}; set -ae -o pipefail\n{command}\nexport -p > {self._variables}"
        screen, terminal = pty.openpty()
        streams = {"stdin": subprocess.DEVNULL, "stdout": terminal, "stderr": terminal}
        with subprocess.Popen(["bash", "-c", script], cwd=self.folder, env=self._env, **streams) as shell:
            os.close(terminal)
            printed = b""
            with suppress(OSError):  # Linux reports a closed terminal as an error.
                while chunk := os.read(screen, 65536):
                    printed += chunk
        os.close(screen)
        stated = re.search(r"# exits (\d)$", command)
        assert shell.returncode == (int(stated[1]) if stated else 0), f"$ {command}\n{printed.decode()}"
        return printed.decode()

    def _edit(self, diff):
        header, *lines = diff.splitlines(keepends=True)
        file = self.folder / header.removeprefix("--- ").strip()
        old = "".join(line[1:] for line in lines if not line.startswith("+"))
        new = "".join(line[1:] for line in lines if not line.startswith("-"))
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))
