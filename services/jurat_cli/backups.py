"""Backup files on this machine's disk."""

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

from jurat_bus.upkeep import restore
from jurat_bus.upkeep.archive import Contents, verified
from jurat_bus.upkeep.backup import back_up
from jurat_bus.upkeep.inspection import half_restored
from jurat_cli.reaching import chosen_home, reached
from jurat_domain.refusals import Conflict, Refusal


async def save(path: Path) -> Contents:
    """The file appears whole or not at all, and only its owner can read it."""
    try:
        if path.exists():
            raise Conflict(f"{path}: it exists already: choose another name")
        with ExitStack() as cleanup:
            descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
            cleanup.callback(Path(draft).unlink, missing_ok=True)
            file = cleanup.enter_context(os.fdopen(descriptor, "wb"))
            async with reached(chosen_home()) as place:
                contents = await back_up(place.log, file)
            file.flush()
            os.fsync(descriptor)
            Path(draft).replace(path)
            cleanup.callback(os.close, folder := os.open(path.parent, os.O_RDONLY))
            os.fsync(folder)
    except OSError as error:
        raise Refusal(f"{path}: it cannot be written: {error.strerror}") from None
    return contents


async def bring_back(path: Path) -> Contents:
    if not path.is_file() or not os.access(path, os.R_OK):
        raise Refusal(f"{path}: there is no such file that can be read")
    with path.open("rb") as file:
        contents = verified(file)
        async with reached(chosen_home()) as place:
            if place.home and not await half_restored(place.log):
                place.home.restoring.unlink(missing_ok=True)
            await restore.require_room(place.log, contents, place.replicas)
            if place.home:
                place.home.restoring.touch()
            await restore.restore(place.log, file, contents)
            if place.home:
                place.home.restoring.unlink()
    return contents
