"""One seeded run: executions, faults among them, and the check."""

import asyncio
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import count
from math import inf
from random import Random
from time import monotonic

from tests.chaos.faults import DECK, Faults
from tests.chaos.load import Load
from tests.chaos.rig import Rig
from tests.chaos.witness import Witness

LANES = 4


@dataclass
class Options:
    seed: int = 1
    runs: int = 10_000
    faults: int = 100
    ack_wait: float = 10.0
    """Every fault's length is in proportion to it."""
    latency: float = 0.3
    limit: int = 900
    """Seconds after which what is still open counts as left open."""
    together: bool = False
    """One process for each replica of all the services, which starts sooner."""
    apart: bool = False
    """No fault begins before work has got over the last."""
    write_twice: bool = False


@asynccontextmanager
async def staged(folder, model, options):
    async with Rig(folder, model, options).running() as rig:
        load, witness = Load(rig), Witness()
        watching = asyncio.create_task(witness.watch(rig))
        try:
            await load.apply()
            yield rig, load, witness
        finally:
            watching.cancel()


def deal(options):
    dice = Random(options.seed)
    return [kind for _ in range(0, options.faults, len(DECK)) for kind in dice.sample(DECK, len(DECK))][
        : options.faults
    ]


async def storm(rig, load, witness, kinds, tell=lambda _: None):
    """Returns each fault's time, kind and target. Faults are spread over the runs, and overlap."""
    options, faults, struck, began = rig.options, Faults(rig, load), {}, monotonic()
    size, launches = min(500, max(10, options.runs // LANES)), count()

    async def lane():
        while next(launches) * size < options.runs or len(struck) < len(kinds):
            await load.run(size)

    async def inject(number, kind):
        def strike(target):
            if number not in struck:
                struck[number] = monotonic(), kind, target
                tell(f"{monotonic() - began:6.1f} s  {len(witness.verdicts):6} verdicts  {kind} {target}")

        await getattr(faults, kind)(Random(f"{options.seed}/{number}"), strike)

    with suppress(TimeoutError):
        async with asyncio.timeout(options.limit), asyncio.TaskGroup() as group:
            lanes = [group.create_task(lane()) for _ in range(LANES)]
            for number, kind in enumerate(kinds):
                while len(witness.verdicts) <= 0.8 * options.runs * number / len(kinds):
                    await asyncio.sleep(0.05)
                fault = group.create_task(inject(number, kind))
                while options.apart and not (fault.done() and witness.recovery(struck[number][0])[1] < inf):
                    await asyncio.sleep(0.2)
                await asyncio.sleep(options.ack_wait / 5)
            await asyncio.wait(lanes)
            await load.run(10)  # So that some run is queued after the very last fault.
    return sorted(struck.values())
