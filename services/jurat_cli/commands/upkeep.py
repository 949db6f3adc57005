"""Commands that prepare, check, save and bring back the servers' data."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jurat_cli.options import Json, command


@command
async def backup(file: Annotated[Path, Argument(help="A new file.")], as_json: Json = False) -> None:
    """Save the log of the home, or of JURAT_NATS_URL, in one file. Services may go on working."""
    from jurat_cli.backups import save
    from jurat_cli.output import print_one

    print_one(await save(file), as_json, lambda saved: f"Saved {saved.events:,} events in {file}.")


@command
async def restore(file: Annotated[Path, Argument(help="Made by `jurat backup`.")], as_json: Json = False) -> None:
    """Bring a backup into an empty home, or the empty log of JURAT_NATS_URL. If interrupted, run it again."""
    from jurat_cli.backups import bring_back
    from jurat_cli.output import print_one

    print_one(await bring_back(file), as_json, lambda restored: f"Restored {restored.events:,} events.")


@command
async def doctor(
    monitor: Annotated[
        list[str] | None, Option(help="A NATS server's monitoring URL, for its sync setting and space. Repeatable.")
    ] = None,
    call: Annotated[bool, Option("--call", help="Try each model's key with one small, paid call.")] = False,
    as_json: Json = False,
) -> int:
    """Check the servers, durability, disk, services, sandbox and model keys. Exits 1 on a problem."""
    from jurat_cli.doctor.examination import examine
    from jurat_cli.output import print_all

    findings = await examine(monitor or [], call)
    print_all(
        findings,
        as_json,
        lambda each: {"check": each.check, "status": each.status, "found": each.found, "to do": each.advice or ""},
    )
    return int(any(finding.status == "problem" for finding in findings))


@command
async def provision() -> None:
    """Make the streams, queues and tables on JURAT_NATS_URL and JURAT_POSTGRES_URL, and save JURAT_FIRST_KEY."""
    from jurat_cli import provisioning
    from jurat_cli.output import tell

    await provisioning.provision()
    tell("The streams, queues and tables are ready.")
