"""What goes wrong. Each fault calls `strike` as it begins, and mends what it broke by its end or `strike.end`."""

import asyncio
import signal
from contextlib import asynccontextmanager
from math import inf

from jurat_bus import subjects
from tests.chaos.rig import kill, send
from tests.support.model import refusal
from tests.support.waiting import eventually

OUTAGES = ("full_disk", "lose_quorum", "partition")
"""The faults that may stop all work for as long as they last."""


class Faults:
    def __init__(self, rig, load, witness):
        self._rig, self._load, self._witness = rig, load, witness
        self._unit = rig.options.ack_wait / 10

    async def kill_service(self, dice, strike):
        async with self._service(dice) as pair:
            child = dice.choice(pair)
            strike(child.name)
            await kill(child)
            await asyncio.sleep(dice.uniform(0, 3) * self._unit)
            await self._rig.start(child)

    async def kill_leader(self, dice, strike):
        async with self._rig.turns["quorum"]:
            node, down = await self._rig.whole_cluster(), dice.choice([1, 5, 20]) * self._unit
            strike(f"{node.name} for {down:g} s")
            await kill(node)
            await asyncio.sleep(down)
            node.start()
            strike.end()
            await asyncio.sleep(2 * self._unit)

    async def lose_quorum(self, dice, strike):
        async with self._outage(strike):
            nodes = dice.sample(list(self._rig.nodes.values()), 2)
            strike(" and ".join(node.name for node in nodes))
            await asyncio.gather(*map(kill, nodes))
            await asyncio.sleep(dice.uniform(5, 12) * self._unit)
            for node in nodes:
                node.start()

    async def partition(self, dice, strike):
        """The log's leader loses its peers, and keeps its clients."""
        async with self._outage(strike) as leader:
            strike(leader.name)
            self._rig.network.isolated = leader.name
            await asyncio.sleep(dice.uniform(8, 15) * self._unit)
            self._rig.network.isolated = None

    async def full_disk(self, dice, strike):
        """Of all three servers at once, since replicas grow alike."""
        async with self._outage(strike):
            strike("")
            for _ in range(dice.randint(30, 60)):
                self._rig.disk.fill()
                await asyncio.sleep(self._unit / 10)
            self._rig.disk.free()
            strike.end()
            # NATS does not write again after a full disk. Restart it, as a liveness probe on /healthz would.
            for node in await self._rig.unhealthy_nodes():
                strike.tell(f"restart of {node.name}, whose /healthz fails")
                await kill(node)
                node.start()

    async def kill_postgres(self, dice, strike):
        async with self._rig.turns["postgres"]:
            strike("postgres")
            await kill(self._rig.postgres)
            await asyncio.sleep(dice.uniform(0, 3) * self._unit)
            self._rig.postgres.start()
            strike.end()
            await asyncio.sleep(2 * self._unit)

    async def pause(self, dice, strike):
        async with self._service(dice) as pair:
            child = dice.choice(pair)
            strike(child.name)
            send(child, signal.SIGSTOP)
            await asyncio.sleep(dice.uniform(12, 20) * self._unit)
            send(child, signal.SIGCONT)

    async def rolling_restart(self, dice, strike):
        async with self._service(dice) as pair:
            for child in pair:
                strike(child.name)
                send(child, signal.SIGTERM)
                await eventually(lambda child=child: child.exited, 40)
                await self._rig.start(child)

    async def model_429(self, dice, strike):
        await self._trouble(dice, strike, lambda: asyncio.sleep(0, refusal(429)))

    async def model_500(self, dice, strike):
        await self._trouble(dice, strike, lambda: asyncio.sleep(0, refusal(500)))

    async def model_hang(self, dice, strike):
        await self._trouble(dice, strike, lambda: asyncio.sleep(3600))

    async def rebuild(self, _dice, strike):
        strike("")
        await self._rig.ask(lambda client: client.rebuild())

    async def cancel(self, _dice, strike):
        execution = await self._load.launch(1000)
        await self._load.until(subjects.runs(execution, "ended"))
        strike(execution)
        await self._rig.ask(lambda client: client.cancel(execution))
        await self._load.finish(execution)
        return execution

    async def delete(self, dice, strike):
        """Straight after a cancel, while slow workers may still write to it."""
        execution = await self.cancel(dice, lambda _: None)
        strike(execution)
        await self._load.delete(execution)

    @asynccontextmanager
    async def _outage(self, strike):
        """Yields the log's leader. The next fault of NATS waits until work has moved, so each is measured alone."""
        async with self._rig.turns["quorum"]:
            yield await self._rig.whole_cluster()
            strike.end()
            await eventually(lambda: self._witness.recovery(strike.ended)[0] < inf, 120)

    @asynccontextmanager
    async def _service(self, dice):
        """One fault at a time for each service: with both replicas held down, there is nothing to measure."""
        pair = self._rig.replicas[dice.choice(list(self._rig.replicas))]
        async with self._rig.turns[tuple(pair)]:
            yield pair

    async def _trouble(self, dice, strike, reply):
        strike("")
        self._load.troubles.append(reply)
        await asyncio.sleep(dice.uniform(1, 3) * self._unit)
        self._load.troubles.remove(reply)


DECK = [
    *4 * ["kill_service"],
    *2 * ["kill_leader", "kill_postgres", "rolling_restart"],
    *4 * ["pause"],
    *["model_429", "model_500", "model_hang", "rebuild", "cancel", "delete"],
    *OUTAGES,
]
