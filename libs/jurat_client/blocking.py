"""Running AsyncClient's methods from sync code, on a loop of their own, so that the caller may be in another."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import suppress
from functools import cache, wraps
from threading import Event, Thread, current_thread
from typing import Concatenate, ParamSpec, Self, TypeVar

from jurat_client.asynchronous import AsyncClient

P = ParamSpec("P")
T = TypeVar("T")

_THREAD = "jurat-client"


@cache
def _loop(_process: int) -> asyncio.AbstractEventLoop:
    """One for each process, since a thread does not survive a fork."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name=_THREAD, daemon=True).start()
    return loop


def _run(call: Callable[[], Awaitable[T]]) -> T:
    if current_thread().name == _THREAD:
        raise RuntimeError("an async function that Client serves must use AsyncClient, or it would wait for itself")
    over = Event()

    async def run() -> T:
        try:
            return await call()
        finally:
            over.set()

    future = asyncio.run_coroutine_threadsafe(run(), _loop(os.getpid()))
    try:
        return future.result()
    finally:
        if future.cancel():  # After Ctrl-C, a worker has yet to report the runs that it holds.
            over.wait(10)


class Blocking:
    def __init__(self, url: str | None = None, key: str | None = None, *, patience: float = 30) -> None:
        """By default from JURAT_URL and JURAT_API_KEY. What is safe to repeat is, for `patience` seconds."""
        self._of_process = cache(lambda _process: AsyncClient(url, key, patience=patience))
        self.url = self._client.url

    @property
    def _client(self) -> AsyncClient:
        return self._of_process(os.getpid())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        _run(self._client.aclose)


def waiting(method: Callable[Concatenate[AsyncClient, P], Awaitable[T]]) -> Callable[Concatenate[Blocking, P], T]:
    @wraps(method)
    def call(self: Blocking, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return _run(lambda: method(self._client, *args, **kwargs))

    return call


def iterating(
    method: Callable[Concatenate[AsyncClient, P], AsyncIterator[T]],
) -> Callable[Concatenate[Blocking, P], Iterator[T]]:
    @wraps(method)
    def call(self: Blocking, /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        items = method(self._client, *args, **kwargs)
        with suppress(StopAsyncIteration):
            while True:
                yield _run(lambda: anext(items))

    return call
