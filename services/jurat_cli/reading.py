"""Keeps a command responsive while it reads the user's files."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from jurat_stack.notices import waiting_for


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Say so if the block takes long, and let Ctrl-C end it. asyncio would hold Ctrl-C back until the next `await`."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with waiting_for(f"{what} to be read"):
            yield
    finally:
        signal.signal(signal.SIGINT, handler)
