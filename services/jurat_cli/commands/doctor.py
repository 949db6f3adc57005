"""Implements `jurat doctor`."""

import asyncio
from typing import Annotated

from typer import Option

from jurat_cli import damage
from jurat_cli.doctor import environment, models, servers
from jurat_cli.doctor.findings import Finding, ok, problem
from jurat_cli.nats_connection import connect_nats
from jurat_cli.output import Json
from jurat_cli.tables import print_all
from jurat_domain.refusals import Damaged, Unavailable

_SECONDS_PER_CHECK = 60


async def doctor(
    monitor: Annotated[
        list[str] | None, Option(help="A NATS server's monitoring URL, for its sync setting and space. Repeatable.")
    ] = None,
    call: Annotated[bool, Option("--call", help="Send each model a small, paid request like its real ones.")] = False,
    accept_loss: Annotated[
        bool, Option("--accept-loss", help="Go on with a damaged log, and rebuild the read models from what is left.")
    ] = False,
    as_json: Json = False,
) -> int:
    """Check servers, log, durability, disk, services, sandbox, containers and model keys. Exits 1 on a problem."""
    if accept_loss:
        await damage.accept_loss()
    findings = await run_checks(monitor or [], call)
    print_all(
        findings,
        as_json,
        lambda each: {"check": each.check, "status": each.status, "found": each.found, "to do": each.advice or ""},
    )
    return 1 if any(finding.status == "problem" for finding in findings) else 0


async def run_checks(monitors: list[str], call: bool) -> list[Finding]:
    findings: list[Finding] = []
    try:
        async with connect_nats() as nats:
            findings.append(ok("nats", f"it answers for {nats.home.path if nats.home else 'JURAT_NATS_URL'}"))
            findings.append(await servers.whole_log(nats))
            checks = {
                "streams": servers.streams(nats),
                "disk": servers.storage(nats, monitors),
                "read_models": servers.read_models(nats),
                "services": servers.services(nats),
                "sandbox": environment.sandbox(nats),
                "containers": environment.containers(nats),
                "models": models.model_keys(nats, call),
            }
            for name, check in checks.items():
                try:
                    async with asyncio.timeout(_SECONDS_PER_CHECK):
                        async for finding in check:
                            findings.append(finding)
                except TimeoutError:
                    advice = "See that most NATS servers are up, and that this machine reaches what is checked."
                    findings.append(problem(name, f"no answer in {_SECONDS_PER_CHECK} seconds", advice))
    except Damaged as error:
        findings.append(servers.damaged(error))
    except Unavailable as error:
        findings.append(problem("nats", str(error), "Mend that first: every other check needs NATS."))
    return findings
