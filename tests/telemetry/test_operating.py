"""Real `jurat serve` processes, as an operator sees them."""

import asyncio
import json
import os
import re
from contextlib import asynccontextmanager
from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from jurat_domain.events import RunCompleted, RunInterrupted
from tests.support.model import echo, refusal, serving
from tests.support.projects import cases, checked, project
from tests.support.waiting import eventually, free_port

MONITORING = Path(__file__).parents[2] / "deploy/monitoring"


class Served:
    def __init__(self, jurat, *services, **env):
        self.jurat, self.port = jurat, free_port()
        self.process = jurat.start(
            "serve", *services, **os.environ | {"JURAT_OPS_PORT": str(self.port), "JURAT_PROGRAMS": "off"} | env
        )

    async def get(self, path):
        async with httpx.AsyncClient(verify=False) as http:
            return await http.get(f"http://127.0.0.1:{self.port}{path}")

    async def answers(self, path, status=200):
        async def does():
            assert self.process.poll() is None, self.process.stderr.read()
            try:
                return (await self.get(path)).status_code == status
            except httpx.TransportError:
                return False

        await eventually(does)

    async def metrics(self):
        families = text_string_to_metric_families((await self.get("/metrics")).text)
        return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}

    async def shows(self, *series, least=1):
        async def does():
            return (await self.metrics()).get(series, -1) >= least

        await eventually(does)

    async def logs(self):
        """Of a process that was told to end."""
        done = await asyncio.to_thread(self.jurat.finish, self.process)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stderr.splitlines()]


@pytest.fixture
def serve(jurat):
    started = []

    def start(*services, **env):
        started.append(Served(jurat, *services, **env))
        return started[-1]

    yield start
    for served in started:
        served.process.kill()
        served.process.wait()


@pytest.fixture
def collector():
    spans, app = [], web.Application()

    async def receive(request):
        for resource in ExportTraceServiceRequest.FromString(await request.read()).resource_spans:
            spans.extend(span for scope in resource.scope_spans for span in scope.spans)
        return web.Response()

    app.router.add_post("/v1/traces", receive)
    with serving(app) as url:
        yield url, spans


def elsewhere(url, port):
    return url.replace(f":{urlsplit(url).port}", f":{port}")


@asynccontextmanager
async def coming_up(port, url):
    """The server of `url`, at a port where there was none."""

    async def pipe(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def join(reader, writer):
        far_reader, far_writer = await asyncio.open_connection(urlsplit(url).hostname, urlsplit(url).port)
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer), return_exceptions=True)

    server = await asyncio.start_server(join, "127.0.0.1", port)
    yield
    server.close()


async def test_a_service_waits_for_nats_and_postgres_in_good_health_and_can_be_ended_meanwhile(idle, serve):
    nats, postgres = os.environ["JURAT_NATS_URL"], os.environ["JURAT_POSTGRES_URL"]
    nats_port, postgres_port = free_port(), free_port()
    down = {"JURAT_NATS_URL": elsewhere(nats, nats_port), "JURAT_POSTGRES_URL": elsewhere(postgres, postgres_port)}
    early, ended = serve("projector", **down, JURAT_STALL_SECONDS="3"), serve("verdict", **down)
    await ended.answers("/healthz")
    ended.process.terminate()
    assert "started" not in [line["event"] for line in await ended.logs()]

    await early.answers("/healthz")
    assert (await early.get("/readyz")).text == "waiting for nats\n"
    assert (await early.metrics())["jurat_dependency_up", "nats", "projector"] == 0
    async with coming_up(nats_port, nats):
        await early.shows("jurat_dependency_up", "nats", "projector")
        assert (await early.get("/readyz")).text == "waiting for postgres\n"
        assert (await early.get("/healthz")).status_code == 200
        async with coming_up(postgres_port, postgres):
            await early.answers("/readyz")
            await idle.start("api", "scheduler", "runner", "judge", "verdict")
            assert (await idle.run_one(project(checked()))).verdict == "pass"
            early.process.terminate()
            await early.logs()


async def test_sigterm_finishes_what_it_can_in_the_grace_period_and_hands_back_the_rest(idle, serve, model):
    runner = serve("runner", JURAT_GRACE="1.5", JURAT_STALL_SECONDS="0.01")
    await idle.start("api", "projector", "scheduler", "judge", "verdict")
    released = []

    async def slow(request):
        await eventually(lambda: released and "Question 0" in request.text)
        return "Done."

    model.agent = slow
    execution = await idle.launch(project(cases(2)))
    await eventually(lambda: model.in_flight == 2)
    await runner.answers("/healthz", 503)  # No loop turns as often as that limit asks.
    runner.process.terminate()
    await runner.answers("/readyz", 503)
    released.append(True)
    (line,) = [line for line in await runner.logs() if "run" in line]
    assert (line["execution"], line["run"], line["cause"]) == (execution, f"{execution}-1", "shutdown")
    assert [event.slot for event in await idle.events(RunCompleted)] == [0]
    assert [event.slot for event in await idle.events(RunInterrupted)] == [1]

    model.agent = echo
    await idle.start("runner")
    await idle.wait(execution)
    assert [slot.verdict for slot in await idle.slots(execution)] == ["pass", "pass"]


async def test_a_run_is_measured_and_is_one_trace_across_processes(idle, serve, model, collector):
    url, spans = collector
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": url, "JURAT_PRICES": '{"openai/agent": {"input": 1, "output": 4}}'}
    refusals = [refusal(503, "cannot answer Question 0")]
    model.agent = lambda request: refusals.pop() if refusals else echo(request)
    rest, runner = serve("api", "projector", "scheduler", "judge", "verdict", **env), serve("runner", **env)
    await rest.answers("/readyz")
    run = (await idle.run_one(project(cases(1)))).run_id
    await rest.shows("jurat_runs_total", "completed")
    exposed = await rest.metrics() | await runner.metrics()
    assert exposed["jurat_model_calls_total", "openai/agent", "server_error"] == 1
    assert exposed["jurat_model_tokens_total", "input", "openai/agent"] == 100
    assert exposed["jurat_model_cost_dollars_total", "openai/agent"] == pytest.approx(140e-6)
    assert exposed["jurat_model_seconds_count", "openai/agent"] == 1
    for file in ("alerts.yml", "dashboard.json"):
        named = set(re.findall(r"\bjurat_\w+", (MONITORING / file).read_text()))
        assert len(named) > 5 and named <= {series[0] for series in exposed}

    runner.process.terminate()
    await runner.logs()
    await idle.launch(project(cases(3)))
    await rest.shows("jurat_queue_waiting", "runner", least=3)
    await rest.shows("jurat_queue_oldest_seconds", "runner", least=0.1)
    rest.process.terminate()
    await rest.logs()

    names = {span.span_id: span.name for span in spans} | {b"": None}
    assert {span.trace_id for span in spans} == {sha256(run.encode()).digest()[:16]}
    assert {(names[span.parent_span_id], span.name) for span in spans} == {
        (None, "run"),
        *[("run", service) for service in ("runner", "judge", "verdict")],
        ("runner", "agent"),
        ("agent", "model"),
        ("judge", "model"),
    }
    assert not re.search("Question 0|You said|Answers", str(spans))
