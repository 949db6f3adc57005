"""Decides which monitors get each span of a request."""

from collections import Counter, defaultdict
from typing import NamedTuple

from jurat_bus.spans import MAX_SPAN_BYTES, fits
from jurat_domain.monitoring.monitor import Monitor
from jurat_domain.monitoring.traces import ReceivedSpan
from jurat_domain.pages import ExperimentSummary
from jurat_domain.text import shorten
from jurat_domain.versions import split_selector
from jurat_formats.otlp.spans import attributes_of, has_valid_ids, is_tool_call, received
from jurat_formats.otlp.wire import decode_request


class Routed(NamedTuple):
    kept: defaultdict[tuple[str, str], list[ReceivedSpan]]
    """By experiment and agent."""
    rejected: Counter[str]
    """By cause. A span that is not sampled is in neither."""


def route(body: bytes, media_type: str, is_gzipped: bool, monitors: list[tuple[ExperimentSummary, Monitor]]) -> Routed:
    routed = Routed(defaultdict(list), Counter())
    watched = [
        (experiment.id, agent, monitor)
        for experiment, monitor in monitors
        for agent in {split_selector(selector)[0] for selector in experiment.agents}
    ]
    for group in decode_request(body, media_type, is_gzipped).resource_spans:
        resource = attributes_of(group.resource.attributes)
        service = str(resource.get("service.name", ""))
        takers = [(id, agent, monitor) for id, agent, monitor in watched if service in (agent, *monitor.services)]
        for span in (span for scope in group.scope_spans for span in scope.spans):
            # A tool call of an unknown service may belong to any agent's trace, which must not pass without it.
            is_stray_call = not takers and is_tool_call(span)
            if not (takers or (is_stray_call and watched)):
                routed.rejected[
                    f"no experiment with `monitor` has an agent '{shorten(service, 130)}', the service.name"
                ] += 1
            elif not has_valid_ids(span):
                routed.rejected["a trace id or a span id is missing or not valid"] += 1
            else:
                kept = {
                    (id, agent): received(span, resource, monitor, service == agent, is_stray_call)
                    for id, agent, monitor in takers or watched
                    if monitor.samples(span.trace_id.hex())
                }
                _keep(kept, routed)
    return routed


def _keep(kept: dict[tuple[str, str], ReceivedSpan], routed: Routed) -> None:
    """Keep a span that is too large without its content, so that its trace cannot pass."""
    too_large = not all(map(fits, kept.values()))
    if too_large:
        routed.rejected[f"a span is past the limit of {MAX_SPAN_BYTES // 1000} kB, compressed"] += 1
    for taker, span in kept.items():
        routed.kept[taker].append(span._replace(source="") if too_large else span)
