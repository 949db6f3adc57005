"""A command says what it waits for, and Ctrl-C ends it."""

import asyncio
import socket
from types import SimpleNamespace

import pytest

from jurat_cli.watching import defer_interrupt, watch_or_cancel
from jurat_domain.refusals import Unavailable
from jurat_stack.client import CommandClient
from tests.support.waiting import eventually

RUNNING = SimpleNamespace(id="e1", experiment="exp", status="running", counts=SimpleNamespace(total=1))


@pytest.mark.parametrize(
    ("work", "outcome"),
    [
        (lambda client: watch_or_cancel(client, [RUNNING]), "e1 could not be cancelled.*`jurat executions cancel e1`"),
        (lambda client: defer_interrupt(client.retry("e1")), "the launch got no answer"),
    ],
)
async def test_a_server_that_never_answers_is_named_and_ctrl_c_ends_the_wait(work, outcome, monkeypatch, caplog):
    monkeypatch.setattr("jurat_stack.client.QUIET_SECONDS", -2)
    for limit in ("_LAUNCH_SECONDS", "_CANCEL_SECONDS"):
        monkeypatch.setattr(f"jurat_cli.watching.{limit}", 0.01)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        async with CommandClient(f"http://127.0.0.1:{silent.getsockname()[1]}", "key") as client:
            command = asyncio.create_task(work(client))
            await eventually(lambda: f"waiting for {client.url} to answer" in caplog.text)
            command.cancel()
            with pytest.raises(Unavailable, match=outcome):
                await command

    assert caplog.text.count("to answer") == 1
