"""Tells the user, on stderr, what has happened and what a command is waiting for."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer

QUIET_SECONDS = 3
"""How long a command may wait without saying what for."""


def notify(message: str) -> None:
    logging.getLogger("jurat").warning("jurat: %s", message)


@contextmanager
def waiting_for(what: str) -> Iterator[None]:
    """Print one line if the block takes long. A thread prints it, so the block may also hold up the event loop."""
    timer = Timer(QUIET_SECONDS, notify, [f"waiting for {what}"])
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
