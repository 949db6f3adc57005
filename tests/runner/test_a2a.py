"""The `a2a` kind, against the SDK's own server on loopback."""

import asyncio
import socket
import sys
import threading
from types import SimpleNamespace

import pytest
import uvicorn
from a2a.types import Part

from examples.a2a.server import Refunds, app_of, card_at
from jurat_domain.agents.a2a import A2aAgent
from jurat_domain.events import RunFailed
from jurat_domain.refusals import Refusal
from jurat_formats.agent_cards import with_card_version
from tests.runner.support import example, texts
from tests.support.projects import checked, project
from tests.support.waiting import until


@pytest.fixture
def shop():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        agent, card = Refunds(), card_at(url)
        server = uvicorn.Server(uvicorn.Config(app_of(agent, card), log_config=None, timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        until(lambda: server.started)
        yield SimpleNamespace(url=url, agent=agent, card=card)
        server.should_exit = True
        thread.join(5)


def pinned(url, **more):
    return with_card_version(A2aAgent(id="shop", kind="a2a", url=url, **more)).model_dump(exclude_defaults=True)


@pytest.mark.parametrize("streaming", [True, False])
async def test_the_example_holds_a_conversation_in_one_task(cluster, shop, streaming):
    shop.card.capabilities.streaming = streaming
    slot = await cluster.run_one(example("a2a") | {"agents": [pinned(shop.url)]})

    assert (slot.verdict, await texts(cluster, slot)) == (
        "pass",
        ["I want a refund.", "Which order?", "A-1042", "Refunded A-1042"],
    )


async def test_the_absence_of_a_call_cannot_be_confirmed(cluster, shop):
    slot = await cluster.run_one(project(checked({"tool_not_called": "refund"}), pinned(shop.url)))
    assert (slot.status, slot.verdict) == ("completed", "none")


async def test_another_card_version_is_an_error_until_it_is_applied(cluster, shop):
    old = pinned(shop.url)
    shop.card.version = "2.0.0"
    stale = await cluster.run_one(project(checked(), old))
    fresh = await cluster.run_one(project(checked(), pinned(shop.url)))

    assert [(slot.agent_version, slot.status) for slot in (stale, fresh)] == [(1, "error"), (2, "completed")]
    assert "'2.0.0', but '1.0.0'" in (await cluster.events(RunFailed))[0].message


def test_a_card_that_cannot_be_read_is_refused_unless_its_version_is_given(shop):
    with pytest.raises(Refusal, match=r"HTTP 404.*card_version"):
        pinned(f"{shop.url}/nowhere")
    assert pinned(f"{shop.url}/nowhere", card_version="7")["card_version"] == "7"


async def test_bad_behaviour_costs_one_run_and_keeps_what_was_made(cluster, shop):
    cancelled = []

    async def work(text, task):
        await task.add_artifact([Part(text="So far")])
        if text == "fail":
            return await task.failed()
        if text == "flood":
            await task.add_artifact([Part(text="x" * 51_000_000)])
        return await asyncio.sleep(60)

    async def cancel(context, _):
        cancelled.append(context.task_id)

    shop.agent.work, shop.agent.cancel = work, cancel
    limits = {"fail": 30, "flood": 30, "hang": 2}
    scenarios = [checked(id=name, prompt=name, time_limit=limit)[0] for name, limit in limits.items()]
    _, slots = await cluster.run(project(scenarios, pinned(shop.url), concurrency=1))

    assert [slot.status for slot in slots] == ["failed", "failed", "time_limit"]
    assert [(await cluster.record(slot))[-1].text for slot in slots] == ["So far"] * 3
    assert cancelled


async def test_a_card_cannot_send_the_headers_elsewhere(cluster, shop, model):
    shop.card.supported_interfaces[0].url = f"{model.url}/v1/chat/completions"
    execution, _ = await cluster.run(project(checked(), pinned(shop.url, headers={"X-Key": "k"})))
    assert (execution.status, "card points to" in execution.reason, model.requests) == ("halted", True, [])


async def test_a_login_in_the_address_is_sent_as_a_header(cluster, shop):
    seen = []

    async def execute(context, queue):
        seen.append(context.call_context.state["headers"]["authorization"])
        await Refunds().execute(context, queue)

    shop.agent.execute, shop.card.supported_interfaces[0].url = execute, shop.url.replace("//", "//a:b@")
    slot = await cluster.run_one(project(checked(), pinned(shop.url)))
    assert (slot.verdict, seen) == ("pass", ["Basic YTpi"])


async def test_without_the_sdk_the_execution_halts_and_names_the_extra(cluster, shop, monkeypatch):
    monkeypatch.delitem(sys.modules, "jurat_runner.drivers.a2a.client", raising=False)
    monkeypatch.setitem(sys.modules, "a2a.client", None)
    execution, _ = await cluster.run(project(checked(), pinned(shop.url)))
    assert (execution.status, "jurat[a2a]" in execution.reason) == ("halted", True)
