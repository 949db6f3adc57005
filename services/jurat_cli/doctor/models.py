"""Checks that the models in use, in every project, have their keys and take their requests."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any, NamedTuple

from jurat_bus.log import Log
from jurat_bus.settings import LaunchSettings
from jurat_bus.upkeep.inspection import half_restored
from jurat_cli.doctor import definitions
from jurat_cli.doctor.findings import Finding, ok, problem
from jurat_cli.nats_connection import NatsConnection
from jurat_domain.agents.model import ModelAgent
from jurat_domain.base import digest
from jurat_domain.experiment import Judge
from jurat_judge.preflight import real_request
from jurat_llm.call import Call, ModelError
from jurat_llm.models import Models

PATIENCE_SECONDS = 10


class Use(NamedTuple):
    user: str
    """Such as "the agent bot"."""
    model: str
    parameters: dict[str, Any] = {}
    judge: Judge | None = None


async def model_keys(nats: NatsConnection, call: bool) -> AsyncIterator[Finding]:
    if await half_restored(nats.log):
        return
    # Without `call`, a model is checked once. With it, each different request is tried.
    distinct = {(use.model, digest(use.parameters, use.judge) if call else ""): use async for use in _uses(nats.log)}
    async with aclosing(Models()) as models:
        for _, use in sorted(distinct.items()):
            try:
                await models.check(use.model)
                outcome = await _try(models, use) if call else "has its settings (--call tries them)"
            except ModelError as error:
                advice = "Correct that in the environment of the runner and the judge, and run this there."
                yield problem("models", f"{error} (used by {use.user})", advice)
            else:
                yield ok("models", f"{use.model} {outcome}")


async def _try(models: Models, use: Use) -> str:
    if use.judge:
        await real_request(models, use.judge, use.model, PATIENCE_SECONDS)
        return "answers as a judge"
    # A provider refuses JSON mode unless the prompt mentions it.
    prompt = "Reply with OK, in JSON." if "response_format" in use.parameters else "Reply with OK."
    await models.complete(Call(use.model, [{"role": "user", "content": prompt}], use.parameters), PATIENCE_SECONDS)
    return "answers"


async def _uses(log: Log) -> AsyncIterator[Use]:
    if default := LaunchSettings().judge:
        yield Use("JURAT_JUDGE", default, judge=Judge.model_construct(model=default))
    async for user, agent in definitions.agents(log):
        if isinstance(agent, ModelAgent):
            yield Use(user, agent.model, agent.parameters)
    async for user, experiment in definitions.experiments(log):
        for model in experiment.judge.voters if experiment.judge else []:
            yield Use(user, model, judge=experiment.judge)
        for scenario in experiment.scenarios:
            if scenario.user and scenario.user.model:
                yield Use(user, scenario.user.model)
