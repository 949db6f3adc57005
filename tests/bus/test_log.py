"""A fact is recorded once, and all else can be made again from the log."""

import asyncio
from collections import Counter

from jurat_bus import queues, subjects
from jurat_bus.log import now
from jurat_bus.queues import Queue
from jurat_domain.events import EvaluationJudged, ExecutionFinished, RunCompleted, RunEnded, VerdictComputed
from jurat_domain.record import Said
from tests.support.model import quote_the_agent, verdict
from tests.support.projects import BOT, asked, cases, project, script
from tests.support.waiting import eventually

WORKERS = ("scheduler", "runner", "judge", "verdict")


async def drained(cluster, consumers):
    infos = [await cluster.log.stream.api(f"CONSUMER.INFO.JURAT_EVENTS.{name}", {}, unless=10014) for name in consumers]
    return all(info and info["num_pending"] == info["num_ack_pending"] == 0 for info in infos)


async def test_every_event_delivered_twice_to_two_replicas_changes_no_count(cluster, model, monkeypatch):
    await eventually(lambda: drained(cluster, WORKERS))
    for name in WORKERS:
        monkeypatch.setattr(queues, name.upper(), Queue(f"{name}-twin", getattr(queues, name.upper()).subjects))
    await cluster.start(*WORKERS, "projector")
    model.judge = lambda request: verdict("no") if "Question 3" in request.text else quote_the_agent(request)

    execution, _ = await cluster.run(project(cases(30, evaluations=[{"id": "x", "check": {"contains": "said"}}])))

    assert (execution.counts.passed, execution.counts.failed, execution.judge_usage.tokens) == (29, 1, 3300)
    assert len(model.calls("agent")) == 30
    for kind, each in ((RunEnded, 1), (EvaluationJudged, 2), (VerdictComputed, 1)):
        assert list(Counter(event.run_id for event in await cluster.events(kind)).values()) == [each] * 30
    assert len(await cluster.events(ExecutionFinished)) == 1


async def test_the_whole_log_delivered_again_redoes_nothing(cluster, model):
    await cluster.run(project(asked("A?", "B?"), repetitions=5))
    head, calls = await cluster.log.head(), len(model.requests)

    for name in WORKERS:
        await cluster.log.stream.api(f"CONSUMER.DELETE.JURAT_EVENTS.{name}", {})
    await eventually(lambda: drained(cluster, WORKERS))

    assert (await cluster.log.head(), len(model.requests)) == (head, calls)


async def test_another_scheduler_goes_on_from_the_log(cluster, model):
    model.agent = lambda _: asyncio.sleep(0.02, "ok")
    execution = await cluster.launch(project(cases(60), concurrency=4))
    await eventually(lambda: len(model.calls("judge")) > 25)
    await cluster.stop("scheduler")
    await cluster.start("scheduler")

    assert (await cluster.wait(execution)).counts.passed == len(model.calls("agent")) == 60


async def test_of_rival_facts_one_wins(idle):
    endings = [
        RunCompleted(at=now(), run_id="e-0", record=[Said(type="message", text=f"{n}" * 600_000)]) for n in range(5)
    ]
    won = await asyncio.gather(*map(idle.log.append, endings))

    assert won.count(True) == 1
    assert await idle.log.last(subjects.run("e-0", "ended"), RunEnded) == endings[won.index(True)]


async def test_no_event_wedges_a_consumer(cluster):
    stray = RunCompleted(at=now(), run_id="unknown-0")
    await cluster.log.append(stray)
    for fact, body in (("queued.runner", b"\xff"), ("ended", b"{}"), ("judged.0", b'{"id":"1","type":[],"data":1}')):
        await cluster.log.stream.write(f"{subjects.APPEND}.run.x.0.{fact}", body, after=0)

    assert (await cluster.run_one(project(cases(1)))).verdict == "pass"
    await eventually(lambda: drained(cluster, WORKERS))


async def test_a_rebuilt_read_model_equals_the_original(cluster, model):
    await cluster.run(project(cases(7), BOT, script("raise SystemExit(1)"), repetitions=2))
    await cluster.client.label("bot", "prod")
    await cluster.client.revoke_key((await cluster.client.create_key("ci", "editor")).id)
    model.agent = lambda _: asyncio.sleep(600)
    cancelled = await cluster.launch(project(cases(20), BOT | {"system": "new"}))
    await eventually(lambda: model.in_flight == 8)
    await cluster.client.cancel(cancelled)
    await cluster.wait(cancelled)

    async def everything():
        paths = (
            "executions",
            "runs",
            "scores",
            "agents/bot/versions",
            "experiments",
            "keys",
            f"executions/{cancelled}/slots",
        )
        return [(await cluster.http.get(path)).json()["data"] for path in paths]

    original = await everything()
    await cluster.client.rebuild()

    assert all(original)
    assert await everything() == original


async def test_an_execution_goes_on_without_the_read_models(idle):
    await idle.start("api", *WORKERS)
    execution = await idle.launch(project(cases(3)))
    await eventually(lambda: idle.events(ExecutionFinished))
    assert (await idle.http.get(f"executions/{execution}")).status_code == 503

    await idle.start("projector")
    assert (await idle.wait(execution)).counts.passed == 3


async def test_a_full_log_refuses_new_events_and_keeps_the_old(idle):
    stream = idle.log.stream
    assert await idle.log.append(RunCompleted(at=now(), run_id="e-0"))
    info = await stream.api("STREAM.INFO.JURAT_EVENTS", {})
    await stream.api("STREAM.UPDATE.JURAT_EVENTS", info["config"] | {"max_msgs": 1})

    second = asyncio.create_task(idle.log.append(RunCompleted(at=now(), run_id="e-1")))
    await asyncio.sleep(0.3)
    assert not second.done()
    await stream.api("STREAM.UPDATE.JURAT_EVENTS", info["config"])

    assert await second
    assert [event.run_id for event in await idle.events(RunEnded)] == ["e-0", "e-1"]


async def test_a_cancellation_that_comes_with_an_answer_is_not_lost(idle):
    async def ask_for_ever():
        while True:
            await idle.log.head()

    for turns in range(60):
        task = asyncio.create_task(ask_for_ever())
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        assert (await asyncio.wait([task], timeout=5))[0]
