"""The work that faults fall on. Every run is judged once by the model, and has one exact check."""

import asyncio
import json
from itertools import count, cycle
from uuid import uuid4

from aiohttp import web

from jurat_bus import subjects
from jurat_commands.launches import execution_id
from jurat_formats.project_file import read_project
from tests.chaos.rig import PROJECTS
from tests.support.model import echo, quote_the_agent
from tests.support.projects import cases, project, said
from tests.support.traces import chat, export, monitored, root, tool

SCENARIOS = 10
EVALUATIONS = 2


class Load:
    def __init__(self, rig):
        self._rig = rig
        self.launched = {}
        """The project of each execution that was launched or published."""
        self.notified = set()
        """The project and execution of each webhook message."""
        self.traced = set()
        """The id of each trace whose spans were all acknowledged."""
        self.troubles = []
        self.webhook = web.Application()
        self.webhook.router.add_post("/{project}", self._receive)
        rig.model.agent, rig.model.judge = self._slowly(echo), self._slowly(quote_the_agent)

    def _slowly(self, answer):
        async def reply(request):
            if self.troubles:
                return await self.troubles[-1]()
            return await asyncio.sleep(self._rig.options.latency, answer(request))

        return reply

    async def _receive(self, request):
        self.notified.add((request.match_info["project"], (await request.json())["data"]["execution"]))
        return web.Response()

    async def apply(self, webhook_url):
        scenarios = cases(SCENARIOS, evaluations=[{"id": "exact", "check": {"contains": "said"}}])
        own, published = project(scenarios, concurrency=32), project(scenarios, {"id": "live", "kind": "external"})
        own["agents"] += published["agents"]
        own["experiments"].append(published["experiments"][0] | {"id": "published"})
        own["experiments"] += monitored()["experiments"]
        file = self._rig.home.write("jurat.json", json.dumps(own))

        async def set_up(client):
            await client.apply(read_project(file))
            await client.create_webhook(f"{webhook_url}/{client.project}", types=["execution.finished"])

        await asyncio.gather(*(self._rig.ask(set_up, name) for name in PROJECTS))

    async def launch(self, runs, project=PROJECTS[0]):
        settings = {"idempotency_key": uuid4().hex, "repetitions": -(-runs // SCENARIOS)}
        execution = await self._rig.ask(lambda client: client.launch("exp", **settings), project)
        self.launched[execution.id] = project
        return execution.id

    async def publish_until(self, done):
        """Publish a run over the bus each second, to the projects in turn. Each is sent twice."""
        for number, name in zip(count(), cycle(PROJECTS)):
            if done():
                return
            self.launched[execution_id("inbox", "chaos", str(number), project=name)] = name
            await self._publish(str(number), name)
            await self._publish(str(number), name)
            await asyncio.sleep(1)

    async def _publish(self, id_, project):
        data = {"experiment": "published", "scenario": "case-0", "agent": "live", "transcript": said("I said so.")}
        head = {"specversion": "1.0", "source": "chaos", "id": id_, "type": "jurat.RunCompleted.v1"}
        body, inbox = json.dumps(head | {"project": project, "data": data}).encode(), self._rig.log.inbox
        await inbox.call(lambda: inbox.js.publish(subjects.inbox("chaos"), body))

    async def trace_until(self, done):
        """Send a trace each second, a span at a time and each span twice, so that both APIs get some."""
        for number in count(1):
            if done():
                return
            for span in (tool(number, "find_order"), chat(number), root(number)) * 2:
                await self._rig.ask(lambda client, span=span: client._request("POST", "/traces", json=export([span])))
            self.traced.add(f"{number:032x}")
            await asyncio.sleep(1)

    async def until(self, subject, project=PROJECTS[0]):
        while not await self._rig.log.of(project).has(subject):
            await asyncio.sleep(0.2)

    async def finish(self, execution):
        await self.until(subjects.execution(execution, "finished"), self.launched[execution])

    async def run(self, runs, project=PROJECTS[0]):
        execution = await self.launch(runs, project)
        await self.finish(execution)
        return execution

    async def delete(self, execution):
        await self._rig.ask(lambda client: client.delete(execution), self.launched[execution])
