"""Keys, roles, filters and cursors."""

import pytest

from jurat_api.app import build
from jurat_domain.limits import MAX_BYTES
from tests.support.projects import BOT, cases, checked, project, script
from tests.support.waiting import eventually


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


async def test_every_endpoint_needs_a_key(cluster):
    paths = build().openapi()["paths"]
    assert len(paths) > 10
    for path, methods in paths.items():
        for method in methods:
            for headers in ({"Authorization": ""}, bearer("wrong")):
                answer = await cluster.http.request(method, cluster.url + path, headers=headers, content=b"{")
                media_type = "application/json" if path == "/v1/traces" else "application/problem+json"
                assert (answer.status_code, answer.headers["content-type"]) == (401, media_type), path


async def test_each_role_may_do_its_part_and_no_more(cluster):
    await cluster.apply(project(checked()))
    requests = [
        ("GET", "executions", None),
        ("POST", "executions", {"experiment": "exp"}),
        ("POST", "apply", project(checked(), name="Renamed")),
        ("POST", "apply", project(checked(), script("print(1)"))),
        ("POST", "agents/bot/labels", {"label": "prod"}),
        ("POST", "keys", {"name": "more", "role": "admin"}),
        ("GET", "keys", None),
        ("POST", "rebuild", None),
    ]
    for role, allowed in (("viewer", 1), ("editor", 3), ("admin", 8)):
        headers = bearer((await cluster.client.create_key(role, role)).key)
        answers = [await cluster.http.request(verb, path, json=body, headers=headers) for verb, path, body in requests]
        assert [a.is_success or a.status_code for a in answers] == [True] * allowed + [403] * (8 - allowed)


async def test_a_key_is_never_stored_and_stops_working_when_revoked(cluster):
    new = await cluster.client.create_key("ci", "viewer")
    assert (await cluster.http.get("runs", headers=bearer(new.key))).status_code == 200
    await cluster.client.revoke_key(new.id)

    assert (await cluster.http.get("runs", headers=bearer(new.key))).status_code == 401
    assert new.key.encode() not in await cluster.stored_bytes()


async def test_lists_filter_and_page(cluster):
    first, _ = await cluster.run(project(cases(5)))
    second, _ = await cluster.run(project(checked({"equals": "no"}), BOT | {"system": "2"}, id="other"))

    async def listed(path, field, **query):
        found = []
        while True:
            page = (await cluster.http.get(path, params={"limit": 2, **query})).json()
            found += [item[field] for item in page["data"]]
            if not page["next_cursor"]:
                return found
            query["cursor"] = page["next_cursor"]

    assert await listed(f"executions/{first.id}/slots", "scenario") == [f"case-{n}" for n in range(5)]
    assert await listed("scores", "pass_rate") == [0, 100]
    newer = (
        {"experiment": "other"},
        {"agent": "bot", "version": 2},
        {"verdict": "fail"},
        {"since": first.finished_at.isoformat()},
    )
    for path, field in (("executions", "id"), ("runs", "execution"), ("scores", "execution")):
        for query in newer:
            assert await listed(path, field, **query) == [second.id]
        assert set(await listed(path, field, until=second.launched_at.isoformat())) == {first.id}
        assert await listed(path, field, agent="nobody") == []
    assert await listed("agents/bot/versions", "version") == [2, 1]


async def test_a_repeated_launch_with_an_idempotency_key_launches_once(cluster):
    await cluster.apply(project(checked()))
    launches = [await cluster.client.launch("exp", idempotency_key=key) for key in ("a", "a", "b")]

    assert launches[0].id == launches[1].id != launches[2].id


@pytest.mark.parametrize(
    ("method", "path", "content", "status", "told"),
    [
        ("GET", "executions/nothing", None, 404, "no execution 'nothing'"),
        ("GET", "runs/nothing-0/events", None, 404, "no run"),
        ("GET", "runs?verdikt=pass", None, 422, "did you mean 'verdict'"),
        ("GET", "runs?agent=%00", None, 422, "agent"),
        ("POST", "executions", b'{"experiment": "nothing"}', 404, "no experiment"),
        ("POST", "executions", b"{", 400, "not JSON"),
        ("POST", "apply", "too large", 413, "50 MB"),
    ],
)
async def test_bad_requests_get_problem_details(cluster, method, path, content, status, told):
    answer = await cluster.http.request(
        method, path, content=b" " * (MAX_BYTES + 1) if content == "too large" else content
    )

    assert (answer.status_code, answer.json()["status"]) == (status, status)
    assert told in answer.json()["detail"]


async def test_slots_that_have_not_been_reached_are_listed_and_filtered_like_the_rest(cluster):
    far = [{"id": name, "kind": "external"} for name in ("a", "b")]
    execution = await cluster.launch(project(cases(200), *far, repetitions=3, concurrency=1))
    expected = [(f"case-{n}", agent, time) for n in range(200) for agent in "ab" for time in (1, 2, 3)]

    async def listed(**filters):
        return [(run.scenario, run.agent, run.repetition) async for run in cluster.client.slots(execution, **filters)]

    await eventually(lambda: listed(status="queued"))
    assert await listed(limit=170) == expected
    assert await listed(agent="b", limit=70) == [slot for slot in expected if slot[1] == "b"]
    assert await listed(scenario="case-19") + await listed(scenario="case-199") == expected[114:120] + expected[-6:]
    assert await listed(status="pending") == expected[1:]
    await cluster.client.cancel(execution)
    await cluster.wait(execution)
    assert await listed(status="cancelled", verdict="none") == expected
