"""Projects share a server, and nothing else."""

import asyncio
import json
import re

import pytest

from jurat_bus import subjects
from jurat_client import AsyncClient
from jurat_domain.refusals import Conflict, Forbidden
from jurat_views.statements import SQL
from tests.support.cluster import ADMIN_KEY
from tests.support.projects import cases, checked, project, said, script
from tests.support.waiting import eventually

EXTERNAL = {"id": "bot", "kind": "external"}


def event(kind, id="1", **data):
    return {"specversion": "1.0", "id": id, "source": "test", "type": f"jurat.{kind}.v1", "data": data}


async def verdicts(client):
    return [each.verdict async for each in client.verdicts(experiment="exp")]


async def test_the_same_ids_in_two_projects_keep_their_own_tests_and_verdicts(cluster, remote):
    good, bad = (project(checked({"contains": word}), script("print('yes')")) for word in ("yes", "no"))
    await cluster.run(good)
    await cluster.run(bad | {"project": "team.b"})
    await cluster.run(project(cases(120)) | {"project": "large"}, scenarios=["case-7"])

    async with (
        AsyncClient(cluster.url, ADMIN_KEY) as default,
        AsyncClient(cluster.url, ADMIN_KEY, project="team.b") as b,
    ):
        for _ in ("as projected", "rebuilt"):
            assert (await verdicts(default), await verdicts(b)) == (["pass"], ["fail"])
            assert [each.project async for each in b.executions()] == ["team.b"]
            assert [each.version async for each in b.agents()] == [1]
            assert [name async for name in b.projects()] == ["default", "large", "team.b"]
            await default.rebuild()
        launched = [await each.launch("exp", idempotency_key="commit") for each in (default, b)]
        assert [(await each.wait(e.id)).verdict for each, e in zip((default, b), launched, strict=True)] == [
            "pass",
            "fail",
        ]

    def gate(*arguments, **env):
        return remote("verdicts", "show", "exp", *arguments, **env).returncode

    remote.write("project: team.b\nagents: [{id: far, kind: external}]", "jurat.yaml")
    codes = await asyncio.gather(
        asyncio.to_thread(gate),
        asyncio.to_thread(gate, JURAT_PROJECT="default"),
        asyncio.to_thread(gate, "--project", "team.b", JURAT_PROJECT="default"),
    )
    assert codes == [1, 0, 1]


async def fill(cluster, name):
    """Give a project one of everything, with `private` in its ids. Return values for the routes' parameters."""
    agents = [script("print('private')", "private-bot"), {"id": "private-far", "kind": "external"}]
    experiment = {"id": "private-exp", "agents": ["private-bot"], "scenarios": checked({"contains": "absent"})}
    schedule = {"id": "private-nightly", "experiments": ["private-exp"], "cron": "0 3 * * *"}
    whole = {"project": name, "agents": agents, "experiments": [experiment], "schedules": [schedule]}
    execution, (run,) = await cluster.run(whole)
    here = {"project": name}
    await cluster.http.put(f"runs/{run.run_id}/evaluations/e0/label", params=here, json={"right": True})
    await cluster.http.post("events", params=here, json={"source": "private"})
    webhook = await cluster.client.create_webhook("https://private.invalid/", types=["execution.compared"])
    key = await cluster.client.create_key("private-key", "viewer", project=name)
    await cluster.client.catch_up()
    return {
        "agents": "private-far",
        "experiments": "private-exp",
        "executions": execution.id,
        "runs": run.run_id,
        "schedules": "private-nightly",
        "webhooks": webhook.id,
        "keys": key.id,
        "imports": "import",
    }


PLACE = {"experiment": "private-exp", "scenario": "s", "agent": "private-bot"}
BODIES = {
    "apply": {"schedules": [{"id": "x", "experiments": ["private-exp"], "cron": "0 3 * * *"}]},
    "launch": {"experiment": "private-exp"},
    "publish": event("ExecutionRequested", experiment="private-exp"),
    "launch_import": PLACE,
    "upload_transcripts": {"first": 0, "transcripts": [{}], "experiment": "private-exp", "scenario": "s"},
    "label_agent": {"label": "prod"},
    "add_agent": {"agent": "private-bot"},
    "set_label": {"right": False},
    "set_key_role": {"role": "admin"},
    "save_schedule": {"id": "x", "experiments": ["private-exp"], "cron": "0 3 * * *"},
    "generate": {"experiment": "private-exp", "agent": "private-bot"},
}


@pytest.mark.parametrize(("owner", "other"), [("alpha", "default"), ("default", "beta")])
async def test_a_key_of_one_project_sees_and_changes_nothing_of_another_on_any_route(cluster, owner, other):
    ids = await fill(cluster, owner)
    limited = {"Authorization": f"Bearer {(await cluster.client.create_key('mine', 'admin', project=other)).key}"}
    before = await cluster.log.head()

    routes = (await cluster.http.get(f"{cluster.url}/openapi.json")).json()["paths"]
    for template, operations in routes.items():
        known = ids.get(template.split("/")[2])
        path = template.removeprefix("/v1/").format(id=known, selector=known, name=known, evaluation="e0", label="prod")
        for method, operation in operations.items():
            body = BODIES.get(operation["operationId"], {}) if method != "get" else None
            asked = await cluster.http.request(method, path, params={"project": owner}, json=body, headers=limited)
            assert asked.status_code == 403, (method, path)

            answer = await cluster.http.request(method, path, json=body, headers=limited)
            if "{" in template or operation["operationId"] in BODIES:
                assert answer.status_code in (404, 422), (method, path, answer.text)
            else:
                assert answer.status_code < 500
                shown = answer.text.replace("there is no experiment 'private-exp'", "")
                assert not [each for each in ("private", ids["executions"]) if each in shown], (method, path)
            if method == "get":
                assert (await cluster.http.get(path, params={"project": owner})).status_code in (200, 422), path

    async for stored in cluster.log.read(subjects.ALL, before):
        assert stored.project == other, stored
    assert (await cluster.http.post("rebuild", headers=limited)).status_code == 403
    for path, body in [
        ("apply", {"agents": [EXTERNAL]}),
        ("events", BODIES["publish"]),
        ("keys", {"name": "k", "role": "admin"}),
    ]:
        assert (await cluster.http.post(path, json=body | {"project": owner}, headers=limited)).status_code == 403
    assert (await cluster.http.post("keys", json={"name": "k", "role": "admin"}, headers=limited)).json()[
        "project"
    ] == other


def test_every_query_names_the_project_or_follows_one_that_did():
    by_known_rows = {"slots", "grid", "load_runs", "load_executions", "deliveries", "page_facts", "pages_without_facts"}
    of_the_server = {"projects", "keys", "get_position", "set_position", "has_position", "lock_schema", "schemas"}
    of_the_server.add("all_pools")
    reads = [name for name in SQL.available_queries if not name.endswith("_cursor")]
    reads = {name for name in reads if getattr(SQL, name).operation.name.startswith("SELECT")}
    names_project = re.compile(r"project = \$|runs_in_scope\(\$")

    assert {name for name in reads if not names_project.search(getattr(SQL, name).sql)} == by_known_rows | of_the_server


async def test_events_webhooks_schedules_triggers_and_external_agents_stay_in_their_project(cluster, monkeypatch):
    monkeypatch.setattr("jurat_scheduler.triggers.SETTLE", 0)
    schedule = {"id": "nightly", "experiments": ["exp"], "cron": "0 3 * * *"}
    shape = project(checked(), EXTERNAL, triggers=["bot@prod"]) | {"schedules": [schedule]}
    await cluster.apply(shape)
    await cluster.apply(shape | {"project": "b"})
    b = cluster.client
    webhook = await b.create_webhook("https://hook.invalid/", types=["execution.compared"])

    deployed = event("AgentDeployed", agent="bot", revision="r2", label="prod") | {"project": "b"}
    await cluster.log.stream.js.publish(subjects.inbox("ci"), json.dumps(deployed).encode())
    await cluster.http.post("schedules/nightly/run", params={"project": "b"})
    for _ in ("triggered", "scheduled"):
        offer = await eventually(lambda: b.take("bot", wait=1))
        await b.complete_run(offer.run_id, said("Hi"))
        assert (await b.wait(offer.run_id.rpartition("-")[0])).verdict == "pass"

    assert (await cluster.http.get("executions")).json()["data"] == []
    assert (await cluster.http.get("agents/bot")).json()["version"] == 1
    for name in ("default", "b"):
        feed = (await cluster.http.get("events", params={"project": name})).json()["data"]
        assert {each["project"] for each in feed} == {name}
    queue = await eventually(lambda: cluster.log.stream.consumer_info(f"webhook-{webhook.id}"))
    assert queue.config.filter_subjects == ["jurat.events.project.b.execution.*.compared.*"]


async def test_a_projects_secret_is_for_that_project_alone(idle, monkeypatch):
    monkeypatch.setenv("JURAT_PROJECT_SECRET_TEAM_A__TOKEN", "only-for-a-0123")
    await idle.start()
    agent = script("import os; print(os.environ['T'])", env={"T": "${secret:TOKEN}"})
    shape = project(checked({"contains": "only-for-a"}), agent)

    slot = await idle.run_one(shape | {"project": "team-a"})
    assert (slot.verdict, (await idle.record(slot))[-1].text) == ("pass", "[masked]")
    assert (await idle.run(shape | {"project": "Team_A"}))[0].status == "halted"


async def test_a_runner_for_one_project_leaves_the_others_runs_queued(idle, monkeypatch, model):
    monkeypatch.setenv("JURAT_ONLY_PROJECT", "b")
    await idle.start()
    await idle.launch(project(checked()) | {"project": "a"})
    await eventually(lambda: idle.log.of("a").has(subjects.runs("*", "queued.runner")))

    assert (await idle.run_one(project(checked()) | {"project": "b"})).verdict == "pass"
    assert len(model.calls("agent")) == 1


async def test_only_a_deployer_or_an_admin_moves_a_label_through_any_interface(cluster):
    await cluster.apply(project(checked(), script("print(1)", "bot")))
    for role, may_deploy in [("viewer", False), ("editor", False), ("deployer", True), ("admin", True)]:
        async with AsyncClient(cluster.url, (await cluster.client.create_key(role, role)).key) as client:
            for deploy in (client.publish_deployment("bot", role, label="prod"), client.label("bot@1", role)):
                if may_deploy:
                    await deploy
                else:
                    with pytest.raises(Forbidden):
                        await deploy
            if role == "deployer":
                for other in (client.launch("exp"), client.request_execution("exp"), client.create_key("k", "viewer")):
                    with pytest.raises(Forbidden):
                        await other
    assert [v.definition.revision async for v in cluster.client.agent_versions("bot")] == ["admin", "deployer", None]


async def test_a_run_made_elsewhere_never_stands_for_an_agent_that_jurat_runs(cluster):
    await cluster.run(project(checked({"contains": "yes"}), script("print('no')", "bot")))
    place = {"experiment": "exp", "scenario": "s", "agent": "bot"}

    published = await cluster.client.publish_run(said("yes"), **place)
    revised = await cluster.client.publish_run(said("yes"), revision="r2", **place)
    await cluster.http.post(
        "imports/i/transcripts", json={"first": 0, "transcripts": [{"record": [{"type": "message", "text": "yes"}]}]}
    )
    imported = (await cluster.http.post("imports/i", json=place)).json()["id"]
    for execution in (published.execution, revised.execution, imported):
        ended = await cluster.wait(execution)
        assert (ended.verdict, ended.bypasses_runner) == ("pass", True)
    await cluster.wait((await cluster.client.rejudge(imported)).id)

    assert await verdicts(cluster.client) == ["fail"]
    assert (await cluster.client.agent("bot")).version == 1
    await cluster.client.publish_deployment("bot", "r2")
    assert (await cluster.client.agent("bot")).version == 2


async def test_an_idempotency_key_is_for_one_request(cluster):
    shape = project(checked(), script("print(1)"))
    shape["experiments"].append(shape["experiments"][0] | {"id": "other"})
    await cluster.apply(shape)
    client = cluster.client

    first = await client.launch("exp", idempotency_key="commit")
    assert (await client.launch("exp", idempotency_key="commit")).id == first.id
    await client.request_execution("exp", id="commit")
    await client.publish_deployment("script", "r2", id="build")
    with pytest.raises(Conflict, match="the agent 'script'"):
        await client.publish_deployment("another", "r2", id="build")
    for another in (
        client.launch("other", idempotency_key="commit"),
        client.launch("exp", idempotency_key="commit", repetitions=2),
        client.request_execution("other", id="commit"),
    ):
        with pytest.raises(Conflict, match="'exp'"):
            await another
