import asyncio
from datetime import timedelta
from ipaddress import ip_address

import pytest
from aiohttp import web
from standardwebhooks import Webhook, WebhookVerificationError

from jurat_bus import subjects
from jurat_bus.log import now
from jurat_client.webhooks import Webhooks
from jurat_domain.events import AgentFigures, ExecutionDeleted, ExecutionFinished, VerdictStood, VersionRegressed
from jurat_domain.exchange.webhooks import NOT_PUBLIC, check_target, is_public
from jurat_domain.refusals import Forbidden, Refusal
from jurat_domain.scoring import Counts
from jurat_verdict.standings import Standings
from tests.support.cluster import ADMIN_KEY
from tests.support.model import serving
from tests.support.projects import checked, project
from tests.support.waiting import eventually

START = now()


class Receiver:
    """Answers each path with its statuses in turn, then with 204."""

    def __init__(self):
        self.requests, self.statuses = [], {}

    def at(self, path):
        return [(body, headers) for to, body, headers in self.requests if to == path]

    async def answer(self, request):
        self.requests.append((request.path, await request.read(), dict(request.headers)))
        if request.path == "/silent":
            await asyncio.Event().wait()
        statuses = self.statuses.get(request.path)
        return web.Response(status=statuses.pop(0) if statuses else 204, headers={"Location": "/elsewhere"})


@pytest.fixture
def receiver():
    receiver, app = Receiver(), web.Application()
    app.router.add_route("*", "/{path:.*}", receiver.answer)
    with serving(app) as receiver.url:
        yield receiver


@pytest.fixture
async def hooks(idle, monkeypatch):
    monkeypatch.setenv("JURAT_WEBHOOK_ALLOW_PRIVATE", "true")
    monkeypatch.setenv("JURAT_WEBHOOK_RETRIES", "[0.05, 0.1]")
    monkeypatch.setenv("JURAT_SECRET_HOOK", "s3cret-path")
    await idle.start("api", "projector")
    async with Webhooks(idle.url, ADMIN_KEY) as client:
        yield client


def finished(number, verdict="pass", selector="bot", **more):
    counts = Counts(total=1)
    agent = AgentFigures(id="bot", version=1, selector=selector, verdict=verdict, counts=counts)
    fields = {"experiment": "exp", "status": "finished", "all_scenarios": True, "pass_rate": 0, **more}
    launch = {"execution": f"e{number}", "launched_at": START + timedelta(seconds=number)}
    return ExecutionFinished(at=now(), verdict=verdict, counts=counts, agents=[agent], **launch, **fields)


async def history(hooks, webhook, length):
    async def attempts():
        found = [delivery async for delivery in hooks.deliveries(webhook.id)]
        return found[::-1] if len(found) >= length else None

    return await eventually(attempts)


@pytest.fixture
async def run(idle, hooks):
    await idle.start("scheduler", "runner", "judge", "verdict")
    return lambda pattern=".": idle.run(project(checked({"matches": pattern})))


async def test_later_executions_and_changed_verdicts_arrive_signed_and_filtered(idle, hooks, receiver, run):
    await run()
    await eventually(lambda: idle.events(VerdictStood))
    every = await hooks.create_webhook(receiver.url + "/${secret:HOOK}")
    changes = await hooks.create_webhook(f"{receiver.url}/changes", experiment="exp", types=["verdict.changed"])
    with pytest.raises(Refusal, match="experiment: there is no experiment 'other'"):
        await hooks.create_webhook(f"{receiver.url}/other", experiment="other")
    await idle.apply(project(checked(), id="other"))
    await hooks.create_webhook(f"{receiver.url}/other", experiment="other")
    await idle.start("notifier", "notifier")
    (same, _), (worse, _) = await run(), await run("never said")
    await history(hooks, every, 3)
    await history(hooks, changes, 1)

    messages = [Webhook(every.secret).verify(*request) for request in receiver.at("/s3cret-path")]
    assert sorted((m["type"], m["data"]["execution"]) for m in messages) == sorted(
        [("execution.finished", same.id), ("execution.finished", worse.id), ("verdict.changed", worse.id)]
    )
    (request,) = receiver.at("/changes")
    data = Webhook(changes.secret).verify(*request)["data"]
    assert (data["selector"], data["previous_verdict"], data["verdict"]) == ("bot@latest", "pass", "fail")
    with pytest.raises(WebhookVerificationError):
        Webhook(every.secret).verify(*request)
    await idle.client.delete(worse.id)
    await history(hooks, changes, 2)
    data = Webhook(changes.secret).verify(*receiver.at("/changes")[1])["data"]
    assert (data["execution"], data["previous_verdict"], data["verdict"]) == (same.id, "fail", "pass")
    assert not receiver.at("/other")
    stored = await idle.stored_bytes()
    assert not any(secret.encode() in stored for secret in (every.secret[6:], "s3cret-path", "test-webhook-key"))


async def test_a_worse_version_is_announced_with_both_counts(idle, hooks, receiver):
    webhook = await hooks.create_webhook(receiver.url, types=["version.regressed"])
    await idle.start("notifier")
    new = {"agent_version": 3, "counts": Counts(total=8, failed=8)}
    base = {"base_version": 2, "base_counts": Counts(total=20, passed=20)}
    await idle.log.append(VersionRegressed(at=now(), experiment="exp", agent="live", execution="e1", **new, **base))
    await history(hooks, webhook, 1)

    message = Webhook(webhook.secret).verify(*receiver.at("/")[0])
    assert message["type"] == "version.regressed"
    assert (message["data"]["counts"]["failed"], message["data"]["base_counts"]["passed"]) == (8, 20)


async def test_retries_are_bounded_follow_no_redirect_and_wait_for_no_other_endpoint(idle, hooks, receiver, run):
    receiver.statuses["/moved"] = [307] * 9
    silent, moved = [
        await hooks.create_webhook(receiver.url + path, types=["execution.finished"]) for path in ("/silent", "/moved")
    ]
    await idle.start("notifier")
    await run()
    attempts = await history(hooks, moved, 3)
    assert [(d.status, d.outcome) for d in attempts] == [(307, "retrying"), (307, "retrying"), (307, "given_up")]
    assert [d.state for d in attempts] == ["failed", "failed", "given up"]
    assert [w.last_delivery async for w in hooks.webhooks()] == [None, attempts[-1]]
    assert receiver.at("/silent")
    assert not [d async for d in hooks.deliveries(silent.id)]
    assert not receiver.at("/elsewhere")


async def test_a_retry_outlives_a_restart_and_keeps_its_id_and_time(idle, hooks, receiver, run, monkeypatch):
    monkeypatch.setenv("JURAT_WEBHOOK_RETRIES", "[1]")
    receiver.statuses["/flaky"] = [500]
    webhook = await hooks.create_webhook(f"{receiver.url}/flaky", types=["execution.finished"])
    await run()
    await idle.start("notifier")
    await history(hooks, webhook, 1)
    await idle.stop("notifier")
    await idle.start("notifier")
    first, second = await history(hooks, webhook, 2)
    assert (first.outcome, second.outcome, second.attempt) == ("retrying", "delivered", 2)
    assert second.at >= first.next_attempt_at
    assert [headers["webhook-id"] for _, headers in receiver.at("/flaky")] == [first.message_id] * 2


async def test_an_attempt_is_retrying_only_while_its_webhook_exists(idle, hooks, receiver, monkeypatch):
    monkeypatch.setenv("JURAT_WEBHOOK_RETRIES", "[3600]")
    receiver.statuses["/"] = [500, 500]
    webhook = await hooks.create_webhook(receiver.url)
    await idle.start("notifier")
    for number in (1, 2):
        await idle.log.append(finished(number))
    assert [d.state for d in await history(hooks, webhook, 2)] == ["retrying"] * 2
    await hooks.delete_webhook(webhook.id)
    assert [d.state for d in await history(hooks, webhook, 2)] == ["failed"] * 2


async def test_a_deleted_webhook_loses_its_queue(idle, hooks, receiver):
    async def queues():
        consumers = await idle.log.stream.client.jetstream().consumers_info(idle.log.stream.name)
        return [consumer.name for consumer in consumers if consumer.name.startswith("webhook-")]

    async def gone():
        return not await queues()

    await idle.start("notifier")
    webhook = await hooks.create_webhook(receiver.url)
    await eventually(queues)
    assert [w.id async for w in hooks.webhooks()] == [webhook.id]
    await hooks.delete_webhook(webhook.id)
    await eventually(gone)
    assert not [w async for w in hooks.webhooks()]


async def test_loopback_is_refused_by_default_on_saving_and_on_connecting(idle, hooks, receiver, run, monkeypatch):
    literal = await hooks.create_webhook(receiver.url)
    monkeypatch.delenv("JURAT_WEBHOOK_ALLOW_PRIVATE")
    with pytest.raises(Refusal, match="not public"):
        await hooks.create_webhook(receiver.url)
    named = await hooks.create_webhook(receiver.url.replace("127.0.0.1", "localhost"))
    await idle.start("notifier")
    await run()
    for webhook in (literal, named):
        assert (await history(hooks, webhook, 1))[0].cause == NOT_PUBLIC
    assert not receiver.requests


async def test_only_an_admin_manages_webhooks(idle, hooks, receiver):
    webhook = await hooks.create_webhook(receiver.url)
    async with Webhooks(idle.url, (await idle.client.create_key("ci", "editor")).key) as editor:
        reads = anext(editor.webhooks()), anext(editor.deliveries(webhook.id))
        for call in (editor.create_webhook(receiver.url), editor.delete_webhook(webhook.id), *reads):
            with pytest.raises(Forbidden):
                await call


async def test_only_a_newer_whole_execution_replaces_the_standing_verdict(idle):
    standings = Standings(idle.log)
    for event in (
        *(finished(2), finished(2), finished(1, "fail")),
        *(finished(3, "fail", status="halted"), finished(4, "fail", all_scenarios=False)),
        *(finished(5, "fail", "bot@prod"), finished(6, "partial", "bot@latest")),
    ):
        await standings.update(event)
    assert [(s.execution, s.selector, s.previous_verdict) for s in await idle.events(VerdictStood)] == [
        ("e2", "bot@latest", None),
        ("e5", "bot@prod", None),
        ("e6", "bot@latest", "pass"),
    ]


async def test_a_burst_across_replicas_leaves_the_newest_standing_with_few_appends(idle):
    replicas = Standings(idle.log), Standings(idle.log)
    await asyncio.gather(*(replicas[n % 2].update(finished(n)) for n in range(300)))
    assert (await idle.log.last(subjects.standing("exp", "bot@latest"), VerdictStood)).execution == "e299"
    assert len(await idle.events(VerdictStood)) <= 4


async def test_a_deletion_lets_the_newest_kept_execution_stand_though_it_never_stood(idle):
    async def record(*events):
        for event in events:
            await idle.log.append(event)
            await standings.update(event)

    def deleted(number):
        return ExecutionDeleted(at=now(), execution=f"e{number}", deleted_by="me")

    standings = Standings(idle.log)
    await record(finished(1), finished(4), finished(3, "partial"), finished(2, "fail"), finished(5, "pass", "bot@1"))
    await record(deleted(3), deleted(4), finished(4), deleted(4), deleted(1), deleted(2), deleted(2), finished(6))
    stood = [event for event in await idle.events(VerdictStood) if event.selector == "bot@latest"]
    assert [(s.execution, s.previous_verdict, s.verdict) for s in stood[2:]] == [
        ("e2", "pass", "fail"),
        ("e2", "fail", "none"),
        ("e6", "none", "pass"),
    ]


def test_only_global_unicast_addresses_are_public():
    private = "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 224.0.0.1 :: ::1 fe80::1"
    wrapped = "fc00::1 fec0::1 ff0e::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:7f00:1::"
    assert not [text for text in f"{private} {wrapped}".split() if is_public(ip_address(text))]
    assert all(is_public(ip_address(text)) for text in ("93.184.216.34", "2606:2800::1", "64:ff9b::93.184.216.34"))


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        *((f"http://{host}/", "not public") for host in ("127.1", "2130706433", "0x7f.0.0.1", "[::1]")),
        ("ftp://example.com", "should start with"),
        ("https://", "not valid"),
        ("https://me:word@example.com", "password"),
    ],
)
def test_a_bad_url_is_refused_with_its_cause(url, cause):
    with pytest.raises(Refusal, match=cause):
        check_target(url, allow_private=False)
