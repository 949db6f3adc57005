"""Checks that the models in use, in every project, have their keys and take their requests."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any, NamedTuple

from jurat_bus import subjects
from jurat_bus.log import Log
from jurat_bus.messages import one_by_one
from jurat_bus.settings import LaunchSettings
from jurat_bus.upkeep.inspection import half_restored, last_sequence
from jurat_cli.doctor.findings import Finding, ok, problem
from jurat_cli.nats_connection import NatsConnection
from jurat_domain.agents.model import ModelAgent
from jurat_domain.base import DEFAULT_PROJECT, digest
from jurat_domain.events import AgentSaved, ExperimentSaved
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
    if not await last_sequence(log.stream):
        return
    async for place, subject in _subjects(log, subjects.agent("*")):
        if agent := await _latest_model_agent(log.of(subjects.project_of(subject)), subject):
            yield Use(f"the agent {agent.id}{place}", agent.model, agent.parameters)
    async for place, subject in _subjects(log, subjects.experiment("*")):
        if not (latest := await log.of(subjects.project_of(subject)).last(subject, ExperimentSaved)):
            continue
        experiment = latest.experiment
        user = f"the experiment {experiment.id}{place}"
        for model in experiment.judge.voters if experiment.judge else []:
            yield Use(user, model, judge=experiment.judge)
        for scenario in experiment.scenarios:
            if scenario.user and scenario.user.model:
                yield Use(user, scenario.user.model)


async def _subjects(log: Log, pattern: str) -> AsyncIterator[tuple[str, str]]:
    """Yield the matching subjects of all projects, each after words that name its project."""
    for each in subjects.in_all_projects([pattern]):
        for subject in sorted({message.subject async for message in one_by_one(log.stream, each)}):
            project = subjects.project_of(subject)
            yield ("" if project == DEFAULT_PROJECT else f" of the project {project}"), subject


async def _latest_model_agent(log: Log, subject: str) -> ModelAgent | None:
    latest = None
    async for stored in log.read(subject):
        if isinstance(stored.event, AgentSaved):
            latest = stored.event.agent.definition
    return latest if isinstance(latest, ModelAgent) else None
