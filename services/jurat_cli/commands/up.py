"""Implements `jurat up` and `jurat rebuild`."""

import asyncio
import signal
from contextlib import suppress
from typing import Annotated

from typer import Option

from jurat_cli.home_wait import WaitForHome
from jurat_cli.output import Json, print_one, tell
from jurat_cli.session import chosen_project, connected
from jurat_domain.refusals import Conflict
from jurat_stack.home import Home
from jurat_stack.notices import waiting_for
from jurat_stack.stack import SERVICES, running_stack


async def up(
    port: Annotated[int | None, Option(help="For the API. Default: the last one, or a free one.")] = None,
) -> None:
    """Keep the embedded stack and the web app running, until Ctrl-C."""
    home = Home()
    staying_up = asyncio.create_task(_stay_up(home, port, chosen_project()))
    for ending in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(ending, staying_up.cancel)
    with suppress(asyncio.CancelledError):
        await staying_up


async def _stay_up(home: Home, port: int | None, project: str | None) -> None:
    wait = WaitForHome(home)
    while True:
        with home.owner_lock() as owned:
            if owned:
                async with running_stack(home, SERVICES["work"], lasting=True, port=port, project=project) as client:
                    tell(f"Jurat is up at {client.url}, with its data in {home.path}. `jurat env` prints the key.")
                    tell(f"Open the web app (the link works once): {await client.sign_in_link()}")
                    await asyncio.Event().wait()
                return
            if (other := home.running()) and other.lasting:
                raise Conflict(f"Jurat is up already at {other.url} (process {other.pid})")
        await wait.pause()


async def rebuild(as_json: Json = False) -> None:
    """Drop the read models and build them again from the log."""
    async with connected() as client:
        with waiting_for("the read models to be rebuilt"):
            positions = await client.rebuild()
        print_one(positions, as_json, lambda at: f"Rebuilt up to event {at.read_models:,}.")
