"""Implements `jurat init`."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Argument

from jurat_cli.output import tell
from jurat_domain.refusals import Refusal


async def init(folder: Annotated[Path, Argument()] = Path()) -> None:
    """Write a starter project that runs."""
    starter = {folder / name: (files("jurat_cli") / "starter" / name) for name in ("jurat.yaml", "agent.py")}
    if taken := [str(path) for path in starter if path.exists()]:
        raise Refusal(f"{taken[0]} exists already; name another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, source in starter.items():
            path.write_bytes(source.read_bytes())
    except OSError as error:
        raise Refusal(f"{error.filename} cannot be written: {error.strerror}") from None
    tell(f"Wrote {' and '.join(map(str, starter))}. Next: jurat run {folder / 'jurat.yaml'}")
