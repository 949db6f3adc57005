"""Points out the shared home to a project that has its own, since release 0.1.0 kept the project's data there."""

import shlex
from contextlib import suppress
from pathlib import Path

from jurat_stack.location import shared_home
from jurat_stack.notices import notify
from jurat_stack.running import running_in


def mention_data(new_home: Path) -> None:
    shared = shared_home()
    with suppress(OSError):
        if any(block.stat().st_size for block in shared.glob("nats/jetstream/*/streams/*/msgs/*.blk")):
            notify(f"this project now keeps its data in {new_home}. Earlier data is still in {shared}. {_advice()}")


def mention_stack() -> None:
    stack = running_in(shared_home())
    if stack and stack.lasting:
        notify(f"`jurat up` is running on {shared_home()} (process {stack.pid}), not on this project. {_advice()}")


def _advice() -> str:
    return f"To use it, set JURAT_HOME={shlex.quote(str(shared_home()))}"
