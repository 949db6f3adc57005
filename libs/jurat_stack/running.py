"""Describes the stack that is running on a home."""

from contextlib import suppress
from pathlib import Path

import psutil
from pydantic import BaseModel, ValidationError

from jurat_stack.location import STACK_FILE


class RunningStack(BaseModel):
    pid: int
    url: str
    nats_url: str
    services: list[str]
    lasting: bool
    """True for `jurat up`, False for a single command's temporary stack."""
    programs: str = "unconfined"


def running_in(home: Path) -> RunningStack | None:
    with suppress(OSError, ValidationError, psutil.NoSuchProcess):
        stack = RunningStack.model_validate_json((home / STACK_FILE).read_bytes())
        return stack if psutil.Process(stack.pid).status() != psutil.STATUS_ZOMBIE else None
    return None
