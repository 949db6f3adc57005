"""One seeded run: executions, faults among them, and the check."""

import asyncio
from collections.abc import Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import chain, count
from math import inf
from random import Random
from time import monotonic

from aiohttp.test_utils import TestServer

from tests.chaos.faults import DECK, Faults
from tests.chaos.load import Load
from tests.chaos.rig import PROJECTS, Rig
from tests.chaos.witness import Witness

LANES = 4


@dataclass
class Options:
    seed: int = 1
    runs: int = 2000
    faults: int = len(DECK)
    only: str = ""
    """The faults to inject, with commas between, in place of those that the seed deals."""
    ack_wait: float = 10.0
    """Every fault's length is in proportion to it."""
    latency: float = 0.3
    limit: int = 300
    """Seconds after which what is still open counts as left open."""
    together: bool = False
    """One process for each replica of all the services, which starts sooner."""
    apart: bool = False
    """No fault begins before work has got over the last."""
    plain: bool = False
    """No tmpfs and no proxies, so no full disk and no partition."""
    write_twice: bool = False


@dataclass
class Strike:
    """One fault. Call it as the fault begins."""

    kind: str
    tell: Callable[[str], None]
    began: float = inf
    ended: float = inf
    target: str = ""

    def __call__(self, target):
        if self.began == inf:
            self.began, self.target = monotonic(), target
            self.tell(f"{self.kind} {target}")

    def end(self):
        self.ended = min(self.ended, monotonic())


@asynccontextmanager
async def staged(folder, model, options):
    async with Rig(folder, model, options).running() as rig:
        load, witness = Load(rig), Witness()
        watching = asyncio.create_task(witness.watch(rig))
        try:
            async with TestServer(load.webhook, host="127.0.0.1") as receiver:
                await load.apply(f"http://127.0.0.1:{receiver.port}")
                yield rig, load, witness
        finally:
            watching.cancel()


def deal(options):
    if options.only:
        return options.only.split(",")
    dice = Random(options.seed)
    decks = [dice.sample(DECK, len(DECK)) for _ in range(0, options.faults, len(DECK))]
    return list(chain(*decks))[: options.faults]


async def storm(rig, load, witness, kinds, tell=lambda _: None):
    """Returns the faults that ran to their end. Faults are spread over the runs, and overlap."""
    options, faults, struck, began = rig.options, Faults(rig, load, witness), [], monotonic()
    size, launches = min(200, max(10, options.runs // LANES)), count()

    def announce(what):
        tell(f"{monotonic() - began:6.1f} s  {len(witness.verdicts):6} verdicts  {what}")

    strikes = [Strike(kind, announce) for kind in kinds]

    def is_over():
        """A deletion need only have begun, since more load would only slow its erasing."""
        return all(strike in struck or (strike.kind == "delete" and strike.began < inf) for strike in strikes)

    async def lane(project):
        while next(launches) * size < options.runs or not is_over():
            await load.run(size, project)

    async def delete_finished(lanes):
        while not is_over():
            await load.delete(await load.run(10, PROJECTS[1]))
            await asyncio.wait(lanes, timeout=10)

    async def inject(number, strike):
        await getattr(faults, strike.kind)(Random(f"{options.seed}/{number}"), strike)
        strike.end()
        struck.append(strike)

    with suppress(TimeoutError):
        async with asyncio.timeout(options.limit), asyncio.TaskGroup() as group:
            lanes = [group.create_task(lane(project)) for project in [PROJECTS[0]] * (LANES - 1) + [PROJECTS[1]]]
            group.create_task(delete_finished(lanes))
            working = [
                *lanes,
                group.create_task(load.publish_until(is_over)),
                group.create_task(load.trace_until(is_over)),
            ]
            for number, strike in enumerate(strikes):
                while len(witness.verdicts) <= 0.8 * options.runs * number / len(kinds):
                    await asyncio.sleep(0.05)
                fault = group.create_task(inject(number, strike))
                working.append(fault)
                while options.apart and not (fault.done() and witness.recovery(strike.ended)[1] < inf):
                    await asyncio.sleep(0.2)
                await asyncio.sleep(options.ack_wait / 5)
            await asyncio.wait(working)
            await load.run(10)  # So that some run is queued after the very last fault.
            for execution in list(load.launched):
                await load.finish(execution)
    return sorted(struck, key=lambda strike: strike.began)
