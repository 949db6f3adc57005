"""Commands that run or tend the servers."""

import json
import shlex
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer
from typer import Argument, Option

from jurat_cli.options import BAD_INPUT, Json, command

SERVICES = ("api", "importer", "judge", "notifier", "projector", "runner", "scheduler", "verdict")


@command
async def up(
    port: Annotated[int | None, Option(help="For the API. Default: the last one, or a free one.")] = None,
) -> None:
    """Keep the embedded stack and the web app running, until Ctrl-C."""
    import asyncio

    from jurat_cli.output import tell
    from jurat_domain.refusals import Conflict
    from jurat_stack import stack
    from jurat_stack.home import Home

    home, stop = Home(), asyncio.Event()
    for ending in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(ending, stop.set)
    while not stop.is_set():
        with home.owning() as owned:
            if owned:
                async with stack.running_stack(home, stack.SERVICES["work"], lasting=True, port=port) as client:
                    tell(f"Jurat is up at {client.url}, with its data in {home.path}. `jurat env` prints the key.")
                    tell(f"Open the web app (the link works once): {await client.sign_in_link()}")
                    await stop.wait()
            elif (other := home.running()) and other.lasting:
                raise Conflict(f"Jurat is up already at {other.url} (process {other.pid})")
        await asyncio.sleep(0 if owned else 0.1)


@command
async def env(
    as_json: Json = False,
    shell: Annotated[bool, Option("--shell", help="Print exports, also when piped.")] = False,
) -> None:
    """Print how to reach the running stack: eval "$(jurat env --shell)" """
    from jurat_cli.output import for_people
    from jurat_domain.refusals import NotFound
    from jurat_stack.home import Home

    home = Home()
    if (stack := home.running()) is None:
        raise NotFound(f"no stack is running for {home.path}: start one with `jurat up`")
    values = {
        "JURAT_URL": stack.url,
        "JURAT_API_KEY": home.credentials.admin_key,
        "JURAT_NATS_URL": stack.nats_url,
    }
    if shell or for_people(as_json):
        sys.stdout.writelines(f"export {name}={shlex.quote(value)}\n" for name, value in values.items())
    else:
        sys.stdout.write(json.dumps(values, indent=2) + "\n")


def serve(
    services: Annotated[list[str], Argument(help=f"One or more of: {', '.join(SERVICES)}.")],
    embedded: Annotated[bool, Option("--embedded", hidden=True)] = False,
) -> None:
    """Run a service against JURAT_NATS_URL and JURAT_POSTGRES_URL."""
    from jurat_bus import shell
    from jurat_bus.settings import Settings

    class Asked(Settings):
        programs: str = ""

    if unknown := set(services) - set(SERVICES):
        raise typer.BadParameter(f"'{min(unknown)}' is not one of {', '.join(SERVICES)}")
    try:
        if "runner" in services and not embedded and Asked().programs == "unconfined":
            raise shell.BadSettings("JURAT_PROGRAMS: a server starts programs only in the sandbox: use 'sandboxed'")
        shell.serve({name: import_module(f"jurat_{name}.app").serve for name in services}, embedded)
    except shell.BadSettings as error:
        sys.stderr.write(f"jurat: {error}\n")
        raise typer.Exit(BAD_INPUT) from None


@command
async def rebuild(as_json: Json = False) -> None:
    """Drop the read models and build them again from the log."""
    from jurat_cli.output import print_one
    from jurat_cli.session import connected

    async with connected() as client:
        print_one(await client.rebuild(), as_json, lambda at: f"Rebuilt up to event {at.read_models:,}.")
