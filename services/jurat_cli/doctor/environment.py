"""Checks that the sandbox starts, and that the models in use have their keys."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import aclosing

from jurat_bus import subjects
from jurat_bus.log import Log
from jurat_bus.messages import one_by_one
from jurat_bus.settings import LaunchSettings
from jurat_bus.upkeep.inspection import half_restored, last_sequence
from jurat_cli.doctor.findings import Finding, ok, problem, unchecked
from jurat_cli.nats_connection import NatsConnection
from jurat_domain.agents.model import ModelAgent
from jurat_domain.events import AgentSaved, ExperimentSaved
from jurat_llm.call import Call, ModelError
from jurat_llm.models import Models
from jurat_runner.attempt import Ended
from jurat_runner.sandbox import Bubblewrap


async def sandbox(nats: NatsConnection) -> AsyncIterator[Finding]:
    match os.environ.get("JURAT_PROGRAMS") or ("unconfined" if nats.home else "off"):
        case "sandboxed":
            try:
                await asyncio.to_thread(Bubblewrap().working)
            except Ended as error:
                yield problem("sandbox", str(error), "Install bubblewrap and allow user namespaces.")
            else:
                yield ok("sandbox", "it starts")
        case "unconfined" if nats.home:
            yield ok("sandbox", "not in use: programs run as you, unless JURAT_PROGRAMS is 'sandboxed'")
        case "off":
            yield unchecked("sandbox", "programs are off here", "Where a runner has them on, run this there.")
        case other:
            yield problem("sandbox", f"JURAT_PROGRAMS cannot be '{other}' here", "Set it to 'sandboxed' or 'off'.")


async def model_keys(nats: NatsConnection, call: bool) -> AsyncIterator[Finding]:
    if await half_restored(nats.log):
        return
    models_by_user = {user: named async for user, named in _model_uses(nats.log)}
    user_by_model = {model: user for user in sorted(models_by_user) for model in models_by_user[user] if model}
    async with aclosing(Models()) as models:
        for model, user in sorted(user_by_model.items()):
            try:
                await models.check(model)
                if call:
                    await models.complete(Call(model, [{"role": "user", "content": "Reply with OK."}]), patience=10)
            except ModelError as error:
                advice = "Correct that in the environment of the runner and the judge, and run this there."
                yield problem("models", f"{error} (used by {user})", advice)
            else:
                yield ok("models", f"{model} answers" if call else f"{model} has its settings (--call tries them)")


async def _model_uses(log: Log) -> AsyncIterator[tuple[str, list[str | None]]]:
    """Yield pairs like ('the agent bot', its models). An agent's latest version comes last."""
    yield "JURAT_JUDGE", [LaunchSettings().judge]
    if not await last_sequence(log.stream):
        return
    async for stored in log.read(subjects.agent("*")):
        if isinstance(saved := stored.event, AgentSaved):
            agent = saved.agent.definition
            yield f"the agent {agent.id}", [agent.model] if isinstance(agent, ModelAgent) else []
    for subject in {message.subject async for message in one_by_one(log.stream, subjects.experiment("*"))}:
        if latest := await log.last(subject, ExperimentSaved):
            experiment = latest.experiment
            judges = experiment.judge.voters if experiment.judge else []
            simulated_users = [scenario.user.model for scenario in experiment.scenarios if scenario.user]
            yield f"the experiment {experiment.id}", [*judges, *simulated_users]
