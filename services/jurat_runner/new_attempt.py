"""Builds the attempt for a slot."""

from dataclasses import replace
from functools import partial

import structlog

from jurat_domain.plan import Plan, Slot
from jurat_runner.attempt import Attempt, Shared
from jurat_runner.environments.choosing import local_environment
from jurat_runner.run_secrets import secrets_of_run
from jurat_runner.user import user_turns


def new_attempt(shared: Shared, run: str, plan: Plan, slot: Slot) -> Attempt:
    user = partial(user_turns, slot.scenario, plan.judge.model if plan.judge else None)
    secrets = secrets_of_run(shared.secrets, plan, slot)
    # Have the service's log mask these secrets, as errors and warnings may quote the agent.
    structlog.contextvars.bind_contextvars(secrets=secrets)
    return Attempt(
        replace(shared, secrets=secrets),
        local_environment(shared),
        run,
        plan.experiment.context,
        slot.agent.sources,
        slot.scenario.budget,
        plan.patience,
        user,
        plan.max_cost,
    )
