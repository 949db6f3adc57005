"""A driver runs one kind of agent. It writes to the attempt as it goes, so a stopped run keeps what it had."""

from typing import assert_never

from jurat_domain.agents import Agent
from jurat_runner.attempt import Attempt
from jurat_runner.drivers import command, model


async def drive(agent: Agent, attempt: Attempt) -> None:
    match agent.kind:
        case "model":
            await model.drive(agent, attempt)
        case "command":
            await command.drive(agent, attempt)
        case "external":
            raise AssertionError("the runs of an external agent are not queued for runners")
        case _:
            assert_never(agent)
