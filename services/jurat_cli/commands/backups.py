"""Implements `jurat backup` and `jurat restore`."""

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument

from jurat_bus.upkeep import restore
from jurat_bus.upkeep.archive import Contents, verified
from jurat_bus.upkeep.backup import back_up
from jurat_bus.upkeep.inspection import half_restored
from jurat_cli import damage
from jurat_cli.nats_connection import connect_nats
from jurat_cli.output import Json, print_one
from jurat_domain.refusals import Conflict, Refusal


async def backup(file: Annotated[Path, Argument(help="A new file.")], as_json: Json = False) -> None:
    """Save the log of the home, or of JURAT_NATS_URL, in one file. Services may go on working."""
    print_one(await save_file(file), as_json, lambda saved: f"Saved {saved.events:,} events in {file}.")


async def restore_(file: Annotated[Path, Argument(help="Made by `jurat backup`.")], as_json: Json = False) -> None:
    """Bring a backup into an empty or damaged home, or the empty log of JURAT_NATS_URL. Safe to run again."""
    print_one(await restore_file(file), as_json, lambda restored: f"Restored {restored.events:,} events.")


async def save_file(path: Path) -> Contents:
    """Write a backup atomically, with mode 0600."""
    try:
        if path.exists():
            raise Conflict(f"{path}: it exists already: choose another name")
        with ExitStack() as cleanup:
            descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
            cleanup.callback(Path(draft).unlink, missing_ok=True)
            file = cleanup.enter_context(os.fdopen(descriptor, "wb"))
            async with connect_nats() as nats:
                await damage.require_whole(nats)
                contents = await back_up(nats.log, file)
            file.flush()
            os.fsync(descriptor)
            Path(draft).replace(path)
            folder = os.open(path.parent, os.O_RDONLY)
            cleanup.callback(os.close, folder)
            os.fsync(folder)
    except OSError as error:
        raise Refusal(f"{path}: it cannot be written: {error.strerror}") from None
    return contents


async def restore_file(path: Path) -> Contents:
    if not path.is_file() or not os.access(path, os.R_OK):
        raise Refusal(f"{path}: there is no such file that can be read")
    with path.open("rb") as file:
        contents = verified(file)
        await damage.set_aside_if_damaged()
        async with connect_nats() as nats:
            if nats.home and not await half_restored(nats.log):
                # Clear a stale marker, which would block start-up if the next check refuses.
                nats.home.restoring.unlink(missing_ok=True)
            await restore.require_restorable(nats.log, contents)
            if nats.home:
                nats.home.restoring.touch()
            await restore.restore(nats.log, file, contents)
            if nats.home:
                nats.home.restoring.unlink()
    return contents
