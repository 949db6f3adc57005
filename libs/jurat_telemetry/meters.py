"""Defines every metric. Never use a run or execution id as a label: the number of series must stay bounded."""

from functools import partial
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from jurat_domain.scoring import Failure
from jurat_domain.usage import Usage

MAX_MODELS = 50
_SECONDS = (0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 120, 300)
_OUTCOMES = ("ok", "rate_limited", "refused", "server_error", "no_answer")


class Meters:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._models: set[str] = set()
        gauge = partial(Gauge, namespace="jurat", registry=self.registry)
        counter = partial(Counter, namespace="jurat", registry=self.registry)

        self.healthy = gauge("healthy", "1 while every loop of the process turns.", ["service"])
        self.dependency_up = gauge("dependency_up", "1 while it answers.", ["service", "dependency"])
        self.waiting = gauge("queue_waiting", "Events that no worker has taken yet.", ["queue"])
        self.held = gauge("queue_held", "Events being worked on, or due to be tried again.", ["queue"])
        self.oldest = gauge("queue_oldest_seconds", "Age of the oldest event not taken yet.", ["queue"])
        self.lag = gauge("projector_lag_events", "How far the read models are behind the log.", ["view"])
        self.work_errors = counter("work_errors", "Events whose handling broke.", ["queue"])
        self.runs = counter("runs", "Runs that ended.", ["status"])
        self._calls = counter("model_calls", "Requests to a model, retries included.", ["model", "outcome"])
        self._tokens = counter("model_tokens", "Input includes cached.", ["model", "kind"])
        self._cost = counter("model_cost_dollars", "Of the calls whose price is known.", ["model"])
        self._seconds = Histogram(
            "jurat_model_seconds", "Time to a model's reply.", ["model"], buckets=_SECONDS, registry=self.registry
        )
        # Start each series at zero, or Prometheus would miss its first increase.
        for status in ("completed", *get_args(Failure)):
            self.runs.labels(status)

    def clear_gauges(self) -> None:
        """Call before a scrape, so that a gauge which cannot be measured is absent instead of stale."""
        for metric in vars(self).values():
            if isinstance(metric, Gauge):
                metric.clear()

    def model_answered(self, model: str, seconds: float, usage: Usage) -> None:
        model = self._label(model)
        self._calls.labels(model, "ok").inc()
        self._seconds.labels(model).observe(seconds)
        self._cost.labels(model).inc(max(0, usage.cost or 0))
        tokens = {"input": usage.input_tokens, "output": usage.output_tokens, "cached": usage.cached_tokens}
        for kind, count in tokens.items():
            self._tokens.labels(model, kind).inc(max(0, count))

    def model_refused(self, model: str, status: int) -> None:
        other = "server_error" if status >= 500 else "refused"
        outcome = {0: "no_answer", 429: "rate_limited"}.get(status, other)
        self._calls.labels(self._label(model), outcome).inc()

    def _label(self, model: str) -> str:
        if model not in self._models and len(self._models) < MAX_MODELS:
            self._models.add(model)
            for outcome in _OUTCOMES:
                self._calls.labels(model, outcome)
        return model if model in self._models else "other"
