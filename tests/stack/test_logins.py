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

        jurat("logins", "revoke", "follower-board")
        await eventually(lambda: follower.is_closed)
        await asyncio.gather(publisher.close(), agent.close())
