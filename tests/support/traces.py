"""Traces as OTLP JSON, and a project that takes them."""

import json

LIVE = {"id": "live", "kind": "external"}
NO_CODE = {"id": "no-code", "check": {"not_contains": "SAVE90"}}


def monitored(*evaluations, monitor=None, **more):
    scenarios = [{"id": "any", "evaluations": list(evaluations or [NO_CODE])}]
    experiment = {"id": "production", "agents": ["live"], "monitor": {"settle": 0.1} | (monitor or {})}
    return {"agents": [LIVE], "experiments": [experiment | {"scenarios": scenarios} | more]}


def pairs(attributes):
    return [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]


def span(trace, id, name, attributes, parent=1):
    ids = {"traceId": f"{trace:032x}", "spanId": f"{id:016x}", "parentSpanId": f"{parent:016x}" if id != parent else ""}
    start, end = (1, 100) if id == parent else (2 * id, 2 * id + 1)
    times = {"startTimeUnixNano": str(start * 10**7), "endTimeUnixNano": str(end * 10**7)}
    return ids | times | {"name": name, "attributes": pairs(attributes)}


def _messages(role, text):
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


def chat(trace, answer="Hello."):
    content = {
        "gen_ai.input.messages": _messages("user", f"Hi {trace}"),
        "gen_ai.output.messages": _messages("assistant", answer),
    }
    return span(trace, 9, "chat", {"gen_ai.operation.name": "chat"} | content)


def tool(trace, name, id=5):
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, "gen_ai.tool.call.result": "ok"}
    return span(trace, id, f"execute_tool {name}", attributes)


def root(trace, name="POST /chat", **attributes):
    return span(trace, 1, name, attributes)


def whole(traces, answer="Hello."):
    return [each for trace in traces for each in (chat(trace, answer), root(trace))]


def export(spans, service="live", version=None):
    resource = {"service.name": service} | ({"service.version": version} if version else {})
    return {"resourceSpans": [{"resource": {"attributes": pairs(resource)}, "scopeSpans": [{"spans": spans}]}]}
