"""Each login to the bus has its own rights and no others."""

import asyncio
import json

import nats

from tests.support.projects import checked, project
from tests.support.waiting import eventually

FORBIDDEN = (
    "jurat.events.run.x.0.verdict",
    "jurat.append.run.x.0.verdict",
    "$JS.API.STREAM.DELETE.JURAT_EVENTS",
    "$JS.API.STREAM.MSG.GET.JURAT_EVENTS",
    "jurat.inbox.other",
    "jurat.inbox.agent.other",
    "jurat.take.other",
)


async def test_a_publisher_a_follower_and_an_agent_can_each_do_their_part_alone(jurat):
    async def connect(name, role):
        errors, heard = [], []

        async def note(error):
            errors.append(str(error))

        async def hear(message):
            heard.append(json.loads(message.data))

        url = (await asyncio.to_thread(jurat.json, "logins", "create", name, "--role", role))["url"]
        client = await nats.connect(url, error_cb=note, allow_reconnect=False, reconnect_time_wait=0.1)
        await client.subscribe("jurat.events.>", cb=hear)
        for subject in FORBIDDEN:
            await client.publish(subject, b"{}")
        await eventually(lambda: sum("violation for publish" in error for error in errors) == len(FORBIDDEN))
        return client, heard

    def event(kind, **data):
        return json.dumps(
            {"specversion": "1.0", "id": kind, "source": "t", "type": f"jurat.{kind}.v1", "data": data}
        ).encode()

    with jurat.up():
        jurat.json("apply", jurat.write(project(checked(), {"id": "bot", "kind": "external"})))
        (publisher, overheard), (follower, heard), (agent, leaked) = [
            await connect(*login) for login in (("ci", "publisher"), ("board", "follower"), ("bot", "agent"))
        ]
        jurat.json("keys", "create", "unheard")
        # The server's acknowledgement goes to the reply subject, which must not lead into the log.
        await publisher.publish("jurat.inbox.ci", b"{}", reply="jurat.append.run.x.0.verdict")
        await publisher.jetstream().publish("jurat.inbox.ci", event("ExecutionRequested", experiment="exp"))
        while not (offer := json.loads((await agent.request("jurat.take.bot", timeout=10)).data)):
            pass
        await agent.request("jurat.inbox.agent.bot", event("RunCompleted", run_id=offer["run_id"], transcript="Hi"), 5)
        await eventually(lambda: [e for e in heard if e.get("type") == "jurat.ExecutionFinished.v1"])

        assert [e["data"]["verdict"] for e in heard if e["type"] == "jurat.VerdictComputed.v1"] == ["pass"]
        assert overheard == leaked == []
        assert "jurat.KeySaved.v1" not in {e["type"] for e in heard}
        assert "should be a CloudEvent" in jurat.json("events", "rejected")["data"][0]["cause"]

        await check_logins_of_one_project(jurat, heard)

        jurat("logins", "revoke", "follower-board")
        await eventually(lambda: follower.is_closed)
        await asyncio.gather(publisher.close(), agent.close())


async def check_logins_of_one_project(jurat, heard_by_all):
    """A limited login uses the usual subjects, and reaches only its project."""

    async def connect(name, role, project):
        created = await asyncio.to_thread(jurat.json, "logins", "create", name, "--role", role, "--project", project)
        client, heard = await nats.connect(created["url"], allow_reconnect=False), []

        async def hear(message):
            heard.append((message.subject, json.loads(message.data)))

        if role == "follower":
            await client.subscribe("jurat.events.>", cb=hear)
        return client, heard

    async def send(client, subject, kind, id, project=None, **data):
        head = {"specversion": "1.0", "id": id, "source": "limited", "type": f"jurat.{kind}.v1", "project": project}
        await client.request(subject, json.dumps(head | {"data": data}).encode(), 5)

    def of_type(heard, name):
        return [(subject, event) for subject, event in heard if event["type"] == f"jurat.{name}.v1"]

    jurat.json("apply", "jurat.json", "--project", "b")
    logins = [("ci", "publisher", "b"), ("cd", "deployer", "b"), ("bot", "agent", "b"), ("ci", "publisher", "default")]
    logins += [("board", "follower", "b"), ("board", "follower", "default")]
    connections = [await connect(*login) for login in logins]
    (publisher, _), (deployer, _), (agent, _), (of_default, _), (_, heard_in_b), (_, heard_in_default) = connections

    await send(publisher, "jurat.inbox.ci", "ExecutionRequested", "1", "default", experiment="exp")
    await send(of_default, "jurat.inbox.ci", "ExecutionRequested", "2", "b", experiment="exp")
    await send(deployer, "jurat.inbox.deployer.cd", "ExecutionRequested", "3", experiment="exp")
    await send(deployer, "jurat.inbox.deployer.cd", "AgentDeployed", "4", agent="bot", revision="r2")
    await send(publisher, "jurat.inbox.ci", "ExecutionRequested", "5", experiment="exp")
    while not (offer := json.loads((await agent.request("jurat.take.bot", timeout=10)).data)):
        pass
    await send(agent, "jurat.inbox.agent.bot", "RunCompleted", "6", run_id=offer["run_id"], transcript="Hi")
    ((subject, finished),) = await eventually(lambda: of_type(heard_in_b, "ExecutionFinished"))

    assert subject == f"jurat.events.execution.{finished['data']['execution']}.finished"
    assert finished["data"]["agents"][0]["version"] == 2
    assert [event["data"]["id"] for _, event in of_type(heard_in_b, "EventRejected")] == ["1", "3"]
    assert {event["project"] for _, event in heard_in_b} == {"b"}
    assert [(event["project"], event["data"]["id"]) for _, event in heard_in_default] == [("default", "2")]
    await eventually(lambda: finished in heard_by_all)
    await asyncio.gather(*(client.close() for client, _ in connections))
