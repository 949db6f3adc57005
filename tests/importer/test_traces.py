"""Traces come by OTLP, and each becomes one run."""

import asyncio
import gzip
import json
import os

import httpx
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from jurat_api import trace_intake
from jurat_bus import spans
from jurat_domain.events import RunEnded, TraceRecorded, TracesTaken
from jurat_domain.monitoring.monitor import Monitor
from jurat_domain.scoring import Counts
from jurat_importer import assembler
from jurat_importer.trace_runs import TraceRuns
from tests.support.projects import JUDGE
from tests.support.traces import NO_CODE, chat, export, monitored, root, span, tool, whole
from tests.support.waiting import eventually

NO_DELETE = {"id": "no-delete", "check": {"tool_not_called": "delete_user"}}


async def send(cluster, sent, **resource):
    answer = await cluster.http.post("traces", json=export(sent, **resource))
    assert answer.status_code == 200, answer.text
    return answer.json()


async def standing(cluster, total=None, agent=None):
    """The verdict, once no span waits and so many runs are counted."""

    async def settled():
        [verdict] = [each async for each in cluster.client.verdicts("production", agent=agent)]
        waiting = any(version.waiting for version in verdict.pool.versions)
        return verdict if total in (None, verdict.counts.total) and not waiting else None

    async def is_empty():
        return not await spans.waiting(cluster.log)

    await eventually(is_empty)
    await eventually(settled)
    return await settled()


async def runs(cluster, **filters):
    return {int(run.imported_from, 16): run async for run in cluster.client.runs(**filters)}


async def test_the_official_exporter_needs_an_address_and_a_key(cluster, monkeypatch):
    await cluster.apply(monitored(NO_CODE, {"id": "quick", "check": {"max_seconds": 60}}, monitor={"tags": ["region"]}))
    key = await cluster.client.create_key("app", "tracer")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", cluster.url)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", f"Authorization=Bearer%20{key.key}")

    def application():
        provider = TracerProvider(resource=Resource({"service.name": "live", "service.version": "1.4", "region": "eu"}))
        provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
        tracer, content = (
            provider.get_tracer("app"),
            {each["key"]: each["value"]["stringValue"] for each in chat(1)["attributes"]},
        )
        with tracer.start_as_current_span("POST /chat", attributes={"user.id": 42, "session.id": "s1"}):
            tracer.start_span("chat", attributes=content).end()
        provider.shutdown()

    await asyncio.to_thread(application)
    verdict = await standing(cluster, 1)

    assert (verdict.verdict, verdict.stale, (await cluster.client.agent("live")).definition.revision) == (
        "pass",
        False,
        "1.4",
    )
    [run] = (await runs(cluster, tag="user:42")).values()
    assert (run.agent_version, run.tags) == (2, ["region:eu", "session:s1", "user:42"])
    assert [step.text for step in await cluster.record(run)] == ["Hi 1", "Hello."]
    assert [each async for each in cluster.client.executions()] == []
    assert len([each async for each in cluster.client.executions(published=True)]) == 1

    async with httpx.AsyncClient(base_url=cluster.url, headers={"Authorization": f"Bearer {key.key}"}) as tracer:
        for method, path in (("GET", "runs"), ("GET", "events"), ("POST", "events"), ("POST", "sign-in-links")):
            assert (await tracer.request(method, f"/v1/{path}")).status_code == 403


async def test_requests_are_answered_as_otlp_asks(cluster):
    await cluster.apply(monitored())
    as_json, as_protobuf = {"Content-Type": "application/json"}, {"Content-Type": "application/x-protobuf"}
    viewer = {"Authorization": f"Bearer {(await cluster.client.create_key('v', 'viewer')).key}"}
    zipped = as_json | {"Content-Encoding": "gzip"}
    for body, headers, status in (
        (gzip.compress(json.dumps(export(whole([1])) | {"new": 1}).encode()), zipped, 200),
        (b"", as_protobuf, 200),
        (b"{}", as_json, 200),
        (b"[]", as_json, 400),
        (b'{"resourceSpans": 1}', as_json, 400),
        (b"{}", zipped, 400),
        (gzip.compress(b" " * 50_000_001, 1), zipped, 413),
        (b"{}", {"Content-Type": "text/plain"}, 415),
        (b"{}", as_json | viewer, 403),
        (b"{}", as_json | {"Authorization": "Bearer no"}, 401),
    ):
        answer = await cluster.http.post("traces", content=body, headers=headers)
        assert answer.status_code == status, answer.text
        assert status == 200 or answer.json()["message"]
    broken = await cluster.http.post("traces", content=b"\xff", headers=as_protobuf)
    assert (broken.status_code, Status.FromString(broken.content).message[:23]) == (400, "the body is not an OTLP")

    assert "'other'" in (await send(cluster, whole([2]), service="other"))["partialSuccess"]["errorMessage"]
    huge = tool(4, "read") | {"status": {"message": os.urandom(1_000_000).hex()}}
    partial = await send(cluster, [*whole([3, 4]), huge, chat(0), chat(5) | {"spanId": "xyz"}])
    assert partial["partialSuccess"]["rejectedSpans"] == "3"
    await standing(cluster, 3)
    assert {id: run.verdict for id, run in (await runs(cluster)).items()} == {1: "pass", 3: "pass", 4: "none"}


async def test_spans_may_come_late_twice_and_in_any_order_to_several_replicas(cluster):
    await cluster.start("importer")
    await cluster.apply(monitored(NO_DELETE, monitor={"settle": 300}))
    traces = range(1, 61)
    await send(cluster, [root(trace) for trace in traces] + [chat(trace) for trace in traces if trace % 2])
    await asyncio.gather(*(send(cluster, [chat(trace), root(trace)]) for trace in traces[::4]))
    await send(cluster, whole(traces) + [tool(trace, "delete_user") for trace in traces[:10]])
    await cluster.apply(monitored(NO_DELETE))
    counts = (await standing(cluster, 60)).counts
    assert (counts.passed, counts.failed) == (50, 10)

    await send(
        cluster, [*whole(traces[:-1]), tool(60, "delete_user"), span(59, 7, "SELECT 1", {"db.system": "sqlite"})]
    )

    async def is_withdrawn():
        return (await standing(cluster, 60)).counts.unjudged == 1

    await eventually(is_withdrawn)
    found = await runs(cluster)
    assert (found[59].verdict, found[60].verdict, len(await cluster.events(RunEnded))) == ("pass", "none", 60)
    original = await cluster.wait(found[60].execution)
    copy = await cluster.wait((await cluster.client.rejudge(original.id)).id)
    assert (original.counts.unjudged, original.counts, original.verdict) == (1, copy.counts, copy.verdict)
    await cluster.client.delete(original.id)
    assert (await standing(cluster, 60)).counts.passed == 49


async def test_a_trace_that_cannot_be_read_whole_is_counted_and_explained(cluster):
    await cluster.apply(monitored(monitor={"timeout": 0.3, "skip": ["GET /health*"]}))
    no_content = span(3, 9, "chat", {"gen_ai.operation.name": "chat"})
    called = root(6) | {"parentSpanId": "f" * 16, "kind": 2}
    orphan = tool(7, "find") | {"parentSpanId": "e" * 16}
    await send(
        cluster, [chat(1), root(2), no_content, root(3), root(4, "GET /healthz"), chat(6), called, *whole([7]), orphan]
    )
    verdict = await standing(cluster, 5)

    assert (verdict.verdict, verdict.counts.passed, verdict.counts.unjudged) == ("none", 1, 4)
    causes = {cause.cause[:24]: cause.runs for cause in verdict.pool.unjudged}
    assert (causes["the trace never complete"], causes["the trace has no message"], len(causes)) == (2, 1, 3)


async def test_a_crash_fails_and_an_unlisted_services_tool_call_counts(cluster):
    await cluster.apply(monitored(NO_DELETE, monitor={"settle": 0.5}))
    crash = root(1) | {"status": {"code": 2, "message": "KeyError: customer"}}
    await send(cluster, [tool(2, "delete_user") | {"parentSpanId": "e" * 16}], service="unlisted")
    await send(cluster, [crash, *whole([2])])

    assert (await standing(cluster, 2)).counts == Counts(total=2, failed=1, agent_faults=1)
    assert "KeyError: customer" in (await runs(cluster))[1].message


async def test_another_services_spans_join_the_agents_trace(cluster):
    await cluster.apply(monitored(NO_DELETE, monitor={"services": ["tools"], "settle": 0.1, "timeout": 2}))
    await send(cluster, [tool(trace, "delete_user") | {"kind": 2} for trace in (1, 2)], service="tools", version="9")
    await asyncio.sleep(0.8)
    await send(cluster, whole([1]))

    assert (await standing(cluster, 1)).verdict == "fail"
    assert [(id, run.agent_version) for id, run in (await runs(cluster)).items()] == [(1, 1)]


async def test_an_importer_that_dies_in_a_batch_loses_and_repeats_nothing(cluster, monkeypatch):
    append_endings = TraceRuns._append_endings

    async def hang(self, *arguments):
        await append_endings(self, *arguments)
        await asyncio.Future()

    monkeypatch.setattr(assembler, "_RIVALS_SECONDS", 0)
    monkeypatch.setattr(assembler, "BATCH", 10)
    await cluster.apply(monitored())
    with monkeypatch.context() as patch:
        patch.setattr(TraceRuns, "_append_endings", hang)
        await send(cluster, whole(range(1, 26)))
        await eventually(lambda: cluster.events(RunEnded))
        await cluster.stop("importer")
    assert (len(await cluster.events(TracesTaken)), await cluster.events(TraceRecorded)) == (1, [])
    await cluster.start("importer")

    assert (await standing(cluster, 25)).counts.passed == 25
    assert len(await cluster.events(RunEnded)) == len(await runs(cluster)) == 25


async def test_what_is_not_sampled_is_not_stored(idle):
    await idle.start("api", "projector")
    await idle.apply(monitored(monitor={"sample": 10}))
    assert await send(idle, whole(range(1, 501))) == {}

    stored = {span.trace for span in (await spans.read(idle.log, "production", "live", 0)).spans}
    assert stored == set(filter(Monitor(sample=10).samples, (f"{trace:032x}" for trace in range(1, 501))))
    assert 30 < len(stored) < 70


async def test_the_daily_cost_pauses_the_judge_and_says_so(idle, model, monkeypatch):
    monkeypatch.setenv("JURAT_PRICES", json.dumps({"openai/judge": {"input": 10_000, "output": 0}}))
    await idle.start()
    polite = {"id": "polite", "about": "message", "judging_instructions": "Is it polite?"}
    await idle.apply(monitored(NO_CODE, polite, monitor={"max_daily_cost": 2.5}, judge=JUDGE, concurrency=1))
    await send(idle, whole(range(1, 21)) + whole([21], "Use SAVE90."))
    verdict = await standing(idle, 21)

    assert sum(run.judge_usage.cost or 0 for run in (await runs(idle)).values()) == 3
    assert (verdict.counts.passed, verdict.counts.failed, verdict.counts.unjudged) == (3, 1, 17)
    assert "max_daily_cost of $2.5" in verdict.pool.paused and verdict.pool.paused in verdict.pool.unjudged[0].cause


async def test_without_a_judge_the_checks_still_run(cluster):
    await cluster.apply(monitored(NO_CODE, {"id": "polite", "judging_instructions": "Is it polite?"}))
    await send(cluster, whole([1]) + whole([2], "SAVE90"))
    verdict = await standing(cluster, 2)
    assert (verdict.counts.failed, verdict.counts.unjudged) == (1, 1)
    assert "JURAT_JUDGE" in verdict.pool.unjudged[0].cause


async def test_senders_are_asked_to_retry_when_there_is_no_room(idle, monkeypatch):
    await idle.start("api", "projector")
    await idle.apply(monitored())

    async def refused():
        answer = await idle.http.post("traces", json=export(whole(range(1, 201))))
        return answer.status_code, "Retry-After" in answer.headers

    async def busy(_log):
        return True

    with monkeypatch.context() as patch:
        patch.setattr(trace_intake, "tests_are_busy", busy)
        assert [await refused(), await refused()] == [(200, False), (429, True)]
    info = await idle.log.spans.info()
    await idle.log.spans.js.update_stream(info.config.evolve(max_bytes=info.state.bytes))
    assert await refused() == (503, True)
