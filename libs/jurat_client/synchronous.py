"""Defines Client, a blocking wrapper that runs AsyncClient on a background loop."""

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
def _loop(_pid: int) -> asyncio.AbstractEventLoop:
    """Start one loop for each process, since a thread does not survive a fork."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name=_THREAD, daemon=True).start()
    return loop


def _run(call: Callable[[], Awaitable[T]]) -> T:
    if current_thread().name == _THREAD:
        raise RuntimeError("an async function that Client serves must use AsyncClient, or it would wait for itself")
    finished = Event()

    async def run() -> T:
        try:
            return await call()
        finally:
            finished.set()

    future = asyncio.run_coroutine_threadsafe(run(), _loop(os.getpid()))
    try:
        return future.result()
    finally:
        if future.cancel():  # After Ctrl-C, give `serve` time to report its unfinished runs.
            finished.wait(10)


def _sync(method: Callable[Concatenate[AsyncClient, P], Awaitable[T]]) -> Callable[Concatenate["Client", P], T]:
    @wraps(method)
    def call(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return _run(lambda: method(self._client, *args, **kwargs))

    return call


def _sync_iter(
    method: Callable[Concatenate[AsyncClient, P], AsyncIterator[T]],
) -> Callable[Concatenate["Client", P], Iterator[T]]:
    @wraps(method)
    def call(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        items = method(self._client, *args, **kwargs)
        with suppress(StopAsyncIteration):
            while True:
                yield _run(lambda: anext(items))

    return call


class Client:
    def __init__(
        self, url: str | None = None, key: str | None = None, *, project: str | None = None, patience: float = 30
    ) -> None:
        """Take the same arguments as AsyncClient."""
        # A forked process needs its own client, since connections cannot be shared.
        self._client_by_pid = cache(lambda _pid: AsyncClient(url, key, project=project, patience=patience))
        self.url = self._client.url

    @property
    def _client(self) -> AsyncClient:
        return self._client_by_pid(os.getpid())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        _run(self._client.aclose)

    apply = _sync(AsyncClient.apply)
    launch = _sync(AsyncClient.launch)
    execution = _sync(AsyncClient.execution)
    wait = _sync(AsyncClient.wait)
    cancel = _sync(AsyncClient.cancel)
    rejudge = _sync(AsyncClient.rejudge)
    retry = _sync(AsyncClient.retry)
    delete = _sync(AsyncClient.delete)
    executions = _sync_iter(AsyncClient.executions)
    slots = _sync_iter(AsyncClient.slots)
    rows = _sync_iter(AsyncClient.rows)
    tags = _sync(AsyncClient.tags)
    scores = _sync_iter(AsyncClient.scores)
    runs = _sync_iter(AsyncClient.runs)
    run = _sync(AsyncClient.run)
    record = _sync_iter(AsyncClient.record)
    projects = _sync_iter(AsyncClient.projects)
    agents = _sync_iter(AsyncClient.agents)
    agent = _sync(AsyncClient.agent)
    agent_versions = _sync_iter(AsyncClient.agent_versions)
    label = _sync(AsyncClient.label)
    unlabel = _sync(AsyncClient.unlabel)
    experiments = _sync_iter(AsyncClient.experiments)
    experiment = _sync(AsyncClient.experiment)
    rejections = _sync_iter(AsyncClient.rejections)
    import_runs = _sync(AsyncClient.import_runs)
    create_key = _sync(AsyncClient.create_key)
    keys = _sync_iter(AsyncClient.keys)
    set_key_role = _sync(AsyncClient.set_key_role)
    revoke_key = _sync(AsyncClient.revoke_key)
    sign_in_link = _sync(AsyncClient.sign_in_link)
    catch_up = _sync(AsyncClient.catch_up)
    rebuild = _sync(AsyncClient.rebuild)

    publish_event = _sync(AsyncClient.publish_event)
    publish_run = _sync(AsyncClient.publish_run)
    complete_run = _sync(AsyncClient.complete_run)
    fail_run = _sync(AsyncClient.fail_run)
    publish_deployment = _sync(AsyncClient.publish_deployment)
    request_execution = _sync(AsyncClient.request_execution)

    cursor = _sync(AsyncClient.cursor)
    follow = _sync_iter(AsyncClient.follow)

    take = _sync(AsyncClient.take)
    serve = _sync(AsyncClient.serve)

    outcomes = _sync(AsyncClient.outcomes)
    compare = _sync(AsyncClient.compare)
    confirm = _sync(AsyncClient.confirm)
    confirming = _sync(AsyncClient.confirming)
    verdicts = _sync_iter(AsyncClient.verdicts)
    rates = _sync(AsyncClient.rates)

    save_schedule = _sync(AsyncClient.save_schedule)
    schedule = _sync(AsyncClient.schedule)
    pause_schedule = _sync(AsyncClient.pause_schedule)
    resume_schedule = _sync(AsyncClient.resume_schedule)
    run_schedule = _sync(AsyncClient.run_schedule)
    delete_schedule = _sync(AsyncClient.delete_schedule)
    schedules = _sync_iter(AsyncClient.schedules)
    firings = _sync_iter(AsyncClient.firings)

    import_table = _sync(AsyncClient.import_table)
    import_cases = _sync(AsyncClient.import_cases)
    import_document = _sync(AsyncClient.import_document)
    generate = _sync(AsyncClient.generate)
    promote = _sync(AsyncClient.promote)
    add_agent = _sync(AsyncClient.add_agent)
    export_experiment = _sync(AsyncClient.export_experiment)
    export_results = _sync_iter(AsyncClient.export_results)

    set_label = _sync(AsyncClient.set_label)
    clear_label = _sync(AsyncClient.clear_label)
    agreement = _sync_iter(AsyncClient.agreement)
    failing_evaluations = _sync_iter(AsyncClient.failing_evaluations)
    results_to_review = _sync_iter(AsyncClient.results_to_review)
    labelled_runs = _sync_iter(AsyncClient.labelled_runs)

    failures = _sync(AsyncClient.failures)
    name_failures = _sync(AsyncClient.name_failures)

    create_webhook = _sync(AsyncClient.create_webhook)
    webhooks = _sync_iter(AsyncClient.webhooks)
    delete_webhook = _sync(AsyncClient.delete_webhook)
    deliveries = _sync_iter(AsyncClient.deliveries)
