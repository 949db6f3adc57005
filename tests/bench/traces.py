"""Traces of four spans, from the first request until all can be read, beside Arize Phoenix with telemetry off."""

import json
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager

import httpx
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.common.v1.common_pb2 import KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from tests.bench.measure import fresh_jurat
from tests.bench.peers import CACHE, install_python_peer
from tests.support.projects import project
from tests.support.waiting import free_port, until

PHOENIX = ("arize-phoenix==20.26.1", "opentelemetry-sdk<1.46")
SPANS_A_TRACE, SPANS_A_BATCH = 4, 500
CHECK = {"id": "no-code", "check": {"not_contains": "SAVE90"}}
POLL_SECONDS = 0.25


def pairs(attributes):
    kinds = {str: "string_value", int: "int_value"}
    return [KeyValue(key=key, value={kinds[type(value)]: value}) for key, value in attributes.items()]


def message(role, **part):
    return {"role": role, "parts": [part]}


def chat(history, reply):
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "gpt-4o-mini",
        "gen_ai.input.messages": json.dumps(history),
        "gen_ai.output.messages": json.dumps([reply]),
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.output_tokens": 20,
    }


def trace(number):
    """An agent's span with a call of the model, a tool and another call in it. One answer in ten fails the check."""
    order, offer = f"A-{number}", " Use SAVE90." if number % 10 == 0 else ""
    asked = message("user", type="text", content=f"Where is order {order}?")
    call = message("assistant", type="tool_call", id="1", name="find_order", arguments={"order": order})
    result = message("tool", type="tool_call_response", id="1", response="shipped")
    answer = message("assistant", type="text", content=f"Order {order} has shipped.{offer}")
    tool = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "find_order",
        "gen_ai.tool.call.id": "1",
        "gen_ai.tool.call.arguments": json.dumps({"order": order}),
        "gen_ai.tool.call.result": "shipped",
    }
    trace_id, root_id, now = os.urandom(16), os.urandom(8), time.time_ns()

    def span(name, attributes, start, end, **ids):
        times = {"start_time_unix_nano": now + start * 10**7, "end_time_unix_nano": now + end * 10**7}
        return Span(trace_id=trace_id, name=name, attributes=pairs(attributes), **times, **ids)

    inner = [("chat", chat([asked], call)), ("execute_tool", tool), ("chat", chat([asked, call, result], answer))]
    spans = [span(*each, n, n + 1, span_id=os.urandom(8), parent_span_id=root_id) for n, each in enumerate(inner, 1)]
    return [*spans, span("invoke_agent", {"gen_ai.operation.name": "invoke_agent"}, 0, 5, span_id=root_id)]


def batches(traces):
    spans = [span for number in range(traces) for span in trace(number)]
    resource = {"attributes": pairs({"service.name": "live"})}
    for first in range(0, len(spans), SPANS_A_BATCH):
        batch = {"resource": resource, "scope_spans": [{"spans": spans[first : first + SPANS_A_BATCH]}]}
        yield ExportTraceServiceRequest(resource_spans=[batch]).SerializeToString()


def send(http, body):
    """Send a batch as an exporter does, and return how often the server asked for it again."""
    retries = 0
    while True:
        reply = http.post("/v1/traces", content=body, headers={"Content-Type": "application/x-protobuf"})
        if reply.status_code not in (429, 503):
            reply.raise_for_status()
            assert not ExportTraceServiceResponse.FromString(reply.content).partial_success.rejected_spans
            return retries
        retries += 1
        time.sleep(float(reply.headers.get("Retry-After", 1)))


def measure(name, http, bodies, traces, readable):
    """Send the batches one after the other, wait until `readable` counts every trace, and return spans a second."""
    began = time.monotonic()
    retries = sum(send(http, body) for body in bodies)
    acknowledged = time.monotonic() - began
    while readable(http) < traces:
        assert time.monotonic() - began < 120 + traces / 10, f"{name} has only {readable(http):,} traces"
        time.sleep(POLL_SECONDS)
    seconds = time.monotonic() - began
    rate = traces * SPANS_A_TRACE / seconds
    sending = f"acknowledged after {acknowledged:.1f} s, with {retries} retries"
    print(f"  {name}: {seconds:.1f} s, {rate:,.0f} spans a second; {sending}", flush=True)
    return rate


def jurat_counts(http):
    """Return how many runs have passed, and how many have failed."""
    verdicts = http.get("/v1/verdicts", params={"experiment": "exp"}).raise_for_status().json()["data"]
    counts = [verdict["counts"] for verdict in verdicts if verdict.get("counts")]
    return sum(each["passed"] for each in counts), sum(each["failed"] for each in counts)


def jurat_rate(bodies, traces):
    monitored = project([{"id": "any", "evaluations": [CHECK]}], {"id": "live", "kind": "external"}, monitor={})
    with fresh_jurat() as jurat, jurat.up() as env:
        jurat.json("apply", jurat.write(monitored))
        headers = {"Authorization": f"Bearer {env['JURAT_API_KEY']}"}
        with httpx.Client(base_url=env["JURAT_URL"], headers=headers, timeout=120) as http:
            rate = measure("jurat", http, bodies, traces, lambda http: sum(jurat_counts(http)))
            failures = len(range(0, traces, 10))
            assert jurat_counts(http) == (traces - failures, failures)
    return rate


@contextmanager
def phoenix():
    """Serve Phoenix on its default store, SQLite, and give a client of it."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        settings = {"HOST": "127.0.0.1", "PORT": port, "GRPC_PORT": free_port(), "WORKING_DIR": folder}
        settings |= {"TELEMETRY_ENABLED": "false", "ALLOW_EXTERNAL_RESOURCES": "false"}
        env = os.environ | {f"PHOENIX_{name}": str(value) for name, value in settings.items()}
        server = subprocess.Popen([CACHE / "phoenix/bin/phoenix", "serve"], env=env, cwd=folder, stdout=log, stderr=log)
        try:
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120) as http:
                until(lambda: is_healthy(http), 180)
                yield http
        finally:
            server.kill()
            server.wait()


def is_healthy(http):
    try:
        return http.get("/healthz").is_success
    except httpx.TransportError:
        return False


def phoenix_traces(http):
    reply = http.post("/graphql", json={"query": "{projects {edges {node {recordCount}}}}"}).raise_for_status()
    return sum(edge["node"]["recordCount"] for edge in reply.json()["data"]["projects"]["edges"]) // SPANS_A_TRACE


def main():
    traces = int(os.environ.get("BENCH_TRACES", 10_000))
    install_python_peer("phoenix", PHOENIX)
    bodies = list(batches(traces))
    print(f"{traces:,} traces in {len(bodies)} batches of {SPANS_A_BATCH} spans", flush=True)
    ours = jurat_rate(bodies, traces)
    with phoenix() as http:
        theirs = measure("phoenix", http, bodies, traces, phoenix_traces)
    print(f"  jurat's rate is {ours / theirs:.1f} times phoenix's")
