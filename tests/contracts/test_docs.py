"""The events page is run from top to bottom.

A block that starts with a file's name is saved as that file, `sh` blocks make one script, and it must print each
`text` block.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from jurat_bus import asyncapi

PAGE = (Path(__file__).parents[2] / "docs" / "events.md").read_text()


def test_the_examples_run_and_print_what_the_page_says(jurat):
    script, expected = "", []
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", PAGE, re.M | re.S):
        if language == "sh":
            script += code
        elif language == "text":
            expected.append(code)
        else:
            jurat.write(code, re.match(r"# (\S+)\n", code)[1])
    env = jurat.env | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    with jurat.up():
        shell = ["bash", "-euo", "pipefail", "-c", script]
        done = subprocess.run(shell, cwd=jurat.folder, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    assert expected
    for text in expected:
        assert text in done.stdout


def test_the_page_lists_every_event_beside_its_subject():
    rows = re.findall(r"^\| `(\S+)` \|(.*)", PAGE, re.M)
    listed = {(f"jurat.events.{subject}", name) for subject, rest in rows for name in re.findall(r"`(\w+)`", rest)}
    channels = [c for c in asyncapi.document()["channels"].values() if (c["address"] or "").startswith("jurat.events")]
    actual = {(re.sub(r"\{(\w+)\}", lambda m: m[1].upper(), c["address"]), m) for c in channels for m in c["messages"]}
    assert actual - listed == set()
