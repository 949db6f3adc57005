"""Each service under its own login, with the permissions that the chart gives it."""

import asyncio
import json
import re
from importlib import import_module
from pathlib import Path

import nats
import pytest
from pydantic import ValidationError

from jurat_bus import rights, subjects
from jurat_bus.broker import Broker
from jurat_bus.settings import BusSettings
from jurat_cli.commands.servers import SERVICES
from jurat_client.webhooks import Webhooks
from jurat_domain.events import DeliveryAttempted, EventAccepted, RunCompleted, VerdictStood
from jurat_domain.project import ProjectLaunch
from jurat_stack.child import Child
from jurat_stack.nats import nats_binary
from tests.importer.test_inbox import CHAT, event
from tests.importer.test_writing import PLAN, WRITER, refund
from tests.notifier.test_webhooks import receiver  # noqa: F401
from tests.runner.support import command
from tests.support.cluster import ADMIN_KEY
from tests.support.laptop import Laptop
from tests.support.projects import asked, checked, project
from tests.support.waiting import eventually, free_port

FILE = Path(__file__).parents[2] / "deploy/helm/jurat/files/rights.json"


class Bus:
    def __init__(self, folder):
        self.port, self.folder = free_port(), folder
        chart = json.loads(FILE.read_text())
        accounts = {"JURAT": chart["account"], **chart["outsiders"]}
        config = {"listen": f"127.0.0.1:{self.port}", "jetstream": {"store_dir": str(folder)}, "accounts": accounts}
        (folder / "nats.conf").write_text(re.sub(r"\$NATS_\w+", "secret", json.dumps(config, indent=1)))
        self.server = Child("nats", folder, [nats_binary(), "--config", str(folder / "nats.conf")])

    def url(self, user):
        return f"nats://{user}:secret@127.0.0.1:{self.port}"

    def broker(self, name):
        own = {"nats_reply_prefix": rights.reply_prefix(name), "nats_provision": name == "provision"}
        return Broker(BusSettings(nats_url=self.url(name), **own))

    async def serve(self, name, _settings):
        broker = self.broker(name)
        try:
            await import_module(f"jurat_{name}.app").serve(await broker.open_log())
        finally:
            await broker.stop()

    def violations(self):
        return re.findall(r'Violation.*?Subject "(\S+)"', (self.folder / "nats.log").read_text())


@pytest.fixture
async def bus(tmp_path):
    bus = Bus(tmp_path)
    bus.server.start()
    await bus.server.listening(bus.port)
    yield bus
    await bus.server.stop()


@pytest.fixture
async def confined(bus, idle, monkeypatch):
    """The services start before the streams are there, as in a cluster."""
    monkeypatch.setenv("JURAT_WEBHOOK_ALLOW_PRIVATE", "true")
    monkeypatch.setattr(idle, "_serve", bus.serve)
    await idle.start(*(name for name in SERVICES if name != "api"))
    await asyncio.sleep(0.1)
    provision = bus.broker("provision")
    idle.log = await provision.open_log()
    await idle.start("api")
    yield idle
    await idle.stop(*SERVICES)
    await provision.stop()


def test_the_chart_holds_the_present_rights_of_every_service():
    assert json.loads(FILE.read_text()) == rights.for_chart(), f"run: python -m jurat_bus.rights > {FILE}"
    assert set(rights.RIGHTS) == {*SERVICES, "provision"}


async def use(jurat, bus, model, endpoint):
    async with Webhooks(jurat.url, ADMIN_KEY) as hooks:
        await hooks.create_webhook(endpoint.url)
    model.agent = lambda _: "Too long to go inline. " * 12_000
    execution, _ = await jurat.run(project(checked()))
    assert execution.verdict == "pass"
    await eventually(lambda: jurat.events(DeliveryAttempted))
    await eventually(lambda: jurat.events(VerdictStood))
    assert endpoint.requests
    await jurat.client.delete(execution.id)

    async def erased():
        return not await jurat.events(RunCompleted)

    await eventually(erased)

    model.writer = refund
    assert (await jurat.client.import_document(PLAN, **WRITER)).added == ["refund"]
    assert await jurat.client.sign_in_link()

    waiting = await jurat.launch(project(asked("Is it polite?"), {"id": "who", "kind": "external"}))
    await jurat.client.execution(waiting)
    async with await nats.connect(bus.url("agent-who")) as agent:

        async def take():
            return json.loads((await agent.request(subjects.take("who"), b"", 5)).data)

        ending = event("RunCompleted", {"run_id": (await eventually(take))["run_id"], "transcript": CHAT})
        await agent.request(subjects.agent_inbox("who"), json.dumps(ending).encode(), 5)
    assert (await jurat.wait(waiting)).verdict == "pass"

    async with await nats.connect(bus.url("publisher-who")) as publisher:
        deployed = event("AgentDeployed", {"agent": "who", "revision": "r2"})
        await publisher.request(subjects.inbox("who"), json.dumps(deployed).encode(), 5)

    async def accepted():
        return len(await jurat.events(EventAccepted)) == 2

    await eventually(accepted)

    laptop = Laptop(jurat)
    laptop.write({"agent.sh": "echo hi"})
    applied = await laptop.apply(project(checked(), command("sh ./agent.sh")), ProjectLaunch(), name="other")
    ended = await jurat.http.get(f"/executions/{applied.executions[0].id}?project=other&wait=30")
    assert ended.json()["verdict"] == "pass"

    execution, _ = await jurat.run(project(checked()) | {"project": "other"})
    assert execution.verdict == "pass"
    await jurat.client.delete(execution.id)


async def test_the_services_do_their_work_within_their_rights(confined, bus, model, receiver):  # noqa: F811
    using = asyncio.create_task(use(confined, bus, model, receiver))
    # A refused request is repeated for ever, so the first violation ends the wait.
    await eventually(lambda: using.done() or bus.violations(), 60)
    using.cancel()
    assert bus.violations() == []
    await using


async def test_no_service_does_the_work_of_another_or_hears_its_replies(bus):
    refused = {
        "runner": ["jurat.append.run.e.0.verdict", "jurat.append.key.k", "$JS.API.STREAM.PURGE.JURAT_EVENTS"],
        "judge": ["jurat.append.run.e.0.ended", "$JS.API.STREAM.MSG.GET.JURAT_TICKETS", "jurat.tickets.t"],
        "projector": ["jurat.append.experiment.x", "jurat.events.run.e.1.verdict"],
        "api": ["jurat.append.run.e.2.verdict", "$JS.API.STREAM.DELETE.JURAT_EVENTS"],
    }
    unheard = ["_JURAT.api.>", "jurat.briefs"]
    provision = bus.broker("provision")
    log = await provision.open_log()
    for name, forbidden in refused.items():
        broker = bus.broker(name)
        client = await broker.connect()
        for subject in forbidden:
            await client.publish(subject, b"{}")
        for subject in unheard if name == "runner" else []:
            await client.subscribe(subject)
        await broker.stop()
    expected = {*unheard, *(subject for forbidden in refused.values() for subject in forbidden)}
    await eventually(lambda: set(bus.violations()) == expected, 5)
    assert await log.head() == 0
    await provision.stop()


@pytest.mark.parametrize("prefix", ["_INBOX", "_INBOX.runner", "a.>", "a b"])
def test_a_reply_prefix_is_a_plain_subject_that_outsiders_cannot_hear(prefix):
    with pytest.raises(ValidationError, match="nats_reply_prefix"):
        BusSettings(nats_url="nats://127.0.0.1", nats_reply_prefix=prefix)
