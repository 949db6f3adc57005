"""A time limit for a whole check, which its steps test as they go."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Timer

_timer: ContextVar[Timer | None] = ContextVar("timer", default=None)


class OutOfTime(Exception):
    pass


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    timer = Timer(seconds, lambda: None)
    timer.start()
    token = _timer.set(timer)
    try:
        yield
    finally:
        _timer.reset(token)
        timer.cancel()


def require_time_left() -> None:
    timer = _timer.get()
    if timer and timer.finished.is_set():
        raise OutOfTime
