"""The executions that faults fall on. Every run asks the agent once, the judge once, and has one exact check."""

import asyncio
import json
from uuid import uuid4

from jurat_bus import subjects
from jurat_formats.project_file import read_project
from tests.support.model import echo, quote_the_agent
from tests.support.projects import cases, project

SCENARIOS = 10
EVALUATIONS = 2


class Load:
    def __init__(self, rig):
        self._rig = rig
        self.launched = []
        self.troubles = []
        rig.model.agent, rig.model.judge = self._slowly(echo), self._slowly(quote_the_agent)

    def _slowly(self, answer):
        async def reply(request):
            if self.troubles:
                return await self.troubles[-1]()
            return await asyncio.sleep(self._rig.options.latency, answer(request))

        return reply

    async def apply(self):
        scenarios = cases(SCENARIOS, evaluations=[{"id": "exact", "check": {"contains": "said"}}])
        file = self._rig.home.write("jurat.json", json.dumps(project(scenarios, concurrency=32)))
        await self._rig.ask(lambda client: client.apply(read_project(file)))

    async def launch(self, runs):
        settings = {"idempotency_key": uuid4().hex, "repetitions": -(-runs // SCENARIOS)}
        execution = await self._rig.ask(lambda client: client.launch("exp", **settings))
        self.launched.append(execution.id)
        return execution.id

    async def until(self, subject):
        while not await self._rig.log.has(subject):
            await asyncio.sleep(0.2)

    async def finish(self, execution):
        await self.until(subjects.execution(execution, "finished"))

    async def run(self, runs):
        await self.finish(await self.launch(runs))
