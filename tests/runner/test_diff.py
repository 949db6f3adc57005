"""The diff of a workspace is exact for small changes, and says what it leaves out of large ones."""

import os
import shutil
import subprocess

import pytest

from jurat_domain.secrets import Secrets
from jurat_runner.workspace.baseline import Baseline
from jurat_runner.workspace.diff import MAX_DIFF, MAX_PER_FILE, diff_of
from tests.runner.test_sandbox import write

SECRET = "first-line-0123\nsecond-line-4567"
LINES = "".join(f"line {number}\n" for number in range(5000))


@pytest.fixture
def diff_after(tmp_path):
    for name, text in {"a.txt": LINES, "sub/b.txt": "one\ntwo", "gone.txt": "x\n"}.items():
        write(tmp_path / "snapshot" / name, text)
    shutil.copytree(tmp_path / "snapshot", tmp_path / "w")
    baseline = Baseline(tmp_path / "w", tmp_path / "snapshot", tmp_path, after_setup=False)

    def run(line):
        subprocess.run(line, shell=True, cwd=tmp_path / "w", check=True, env={**os.environ, "SECRET": SECRET})
        changes = baseline.changes()
        return diff_of(changes, Secrets({"JURAT_SECRET_A": SECRET})) if changes.files else None

    return run


def test_it_applies_as_a_patch(diff_after, tmp_path):
    diff = diff_after("sed -i 's/^line 7$/seven/; /^line 40$/d' a.txt; echo 3 >> sub/b.txt; rm gone.txt; echo n > n")
    assert diff.startswith("The agent changed 2 files, deleted 1 file, added 1 file.\n")
    subprocess.run(["git", "apply"], input=f"{diff}\n", text=True, cwd=tmp_path / "snapshot", check=True)
    assert subprocess.run(["diff", "-r", "snapshot", "w"], cwd=tmp_path).returncode == 0


def test_rewriting_the_same_content_and_filling_caches_is_no_change(diff_after):
    assert diff_after("echo x > gone.txt; mkdir node_modules env; touch node_modules/a env/pyvenv.cfg") is None


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("cp -p gone.txt old; echo y > gone.txt; touch -r old gone.txt", "-x\n+y"),
        ("touch sub/pyvenv.cfg; echo y > sub/b.txt", "+y"),
        ("sed -i 's/^line 1$/a/; s/^line 4999$/z/' a.txt", "lines that only moved]\n-line 1\n-line 4999\n+a\n+z"),
        ("head -c 9 /dev/zero > new", "[Left out: the content of a binary file, of 9 bytes]"),
        ("truncate -s 5G new", "[Left out: the content of a large file, of 5,368,709,120 bytes]"),
        ("seq 100000 > new", "more lines of this file's diff]"),
        ("seq 1000 | tr -d '\\n' > new", "characters]"),
        ("touch $(seq 400)", "[Left out: the names of 100 more files]"),
        ("mkfifo pipe", "+++ b/pipe\n[special file]"),
        ("rm gone.txt; ln -s ../snapshot/a.txt gone.txt", "[file, now link]\n@@ -1,1 +1,1 @@\n-x\n+../snapshot/a.txt"),
        ("chmod +x gone.txt", "[file, now executable file]"),
        ("echo A=b > .env", "[Left out: the content of an env file]"),
        ('echo "$SECRET" > new', "@@\n+[masked]"),
        ("touch \"$(printf 'a\\n\\377')\"", '+++ b/"a\\n\\udcff"'),
        ("mkdir .git; touch new", "[Not compared: folders named .git]"),
    ],
)
def test_it_shows_or_names_every_change(diff_after, line, shown):
    diff = diff_after(line)
    assert shown in diff
    assert len(diff.encode()) < MAX_DIFF + MAX_PER_FILE
