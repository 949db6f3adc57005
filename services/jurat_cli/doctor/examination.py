"""All the checks, in order."""

import asyncio

from jurat_cli.doctor import abilities, servers
from jurat_cli.doctor.findings import Finding, fine, problem
from jurat_cli.reaching import chosen_home, reached
from jurat_domain.refusals import Unavailable

_SECONDS_EACH = 60


async def examine(monitors: list[str], call: bool) -> list[Finding]:
    findings: list[Finding] = []
    try:
        async with reached(chosen_home()) as place:
            findings.append(fine("nats", f"it answers for {place.home.path if place.home else 'JURAT_NATS_URL'}"))
            checks = {
                "streams": servers.streams(place),
                "disk": servers.storage(place, monitors),
                "read_models": servers.read_models(place),
                "services": servers.services(place),
                "sandbox": abilities.sandbox(place),
                "models": abilities.model_keys(place, call),
            }
            for name, check in checks.items():
                try:
                    async with asyncio.timeout(_SECONDS_EACH):
                        async for finding in check:
                            findings.append(finding)
                except TimeoutError:
                    advice = "See that most NATS servers are up, and that this machine reaches what is checked."
                    findings.append(problem(name, f"no answer in {_SECONDS_EACH} seconds", advice))
    except Unavailable as trouble:
        findings.append(problem("nats", str(trouble), "Mend that first: every other check needs NATS."))
    return findings
