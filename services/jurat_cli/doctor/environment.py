"""Checks that the sandbox starts."""

import asyncio
import os
from collections.abc import AsyncIterator

from jurat_cli.doctor.findings import Finding, ok, problem, unchecked
from jurat_cli.nats_connection import NatsConnection
from jurat_runner.attempt import Ended
from jurat_runner.environments.bubblewrap import Bubblewrap


async def sandbox(nats: NatsConnection) -> AsyncIterator[Finding]:
    match os.environ.get("JURAT_PROGRAMS") or ("unconfined" if nats.home else "off"):
        case "sandboxed":
            try:
                await asyncio.to_thread(Bubblewrap().working)
            except Ended as error:
                yield problem("sandbox", str(error), "Install bubblewrap and allow user namespaces.")
            else:
                yield ok("sandbox", "it starts")
        case "unconfined" if nats.home:
            yield ok("sandbox", "not in use: programs run as you, unless JURAT_PROGRAMS is 'sandboxed'")
        case "off":
            yield unchecked("sandbox", "programs are off here", "Where a runner has them on, run this there.")
        case other:
            yield problem("sandbox", f"JURAT_PROGRAMS cannot be '{other}' here", "Set it to 'sandboxed' or 'off'.")
