"""Reads the latest agents and experiments of every project. Each comes with words that name it."""

from collections.abc import AsyncIterator

from jurat_bus import subjects
from jurat_bus.log import Log
from jurat_bus.messages import one_by_one
from jurat_bus.upkeep.inspection import last_sequence
from jurat_domain.agents import Agent
from jurat_domain.base import DEFAULT_PROJECT
from jurat_domain.events import AgentSaved, ExperimentSaved
from jurat_domain.experiment import Experiment


async def agents(log: Log) -> AsyncIterator[tuple[str, Agent]]:
    async for place, subject in _subjects(log, subjects.agent("*")):
        latest = None
        async for stored in log.of(subjects.project_of(subject)).read(subject):
            if isinstance(stored.event, AgentSaved):
                latest = stored.event.agent.definition
        if latest:
            yield f"the agent {latest.id}{place}", latest


async def experiments(log: Log) -> AsyncIterator[tuple[str, Experiment]]:
    async for place, subject in _subjects(log, subjects.experiment("*")):
        if latest := await log.of(subjects.project_of(subject)).last(subject, ExperimentSaved):
            yield f"the experiment {latest.experiment.id}{place}", latest.experiment


async def _subjects(log: Log, pattern: str) -> AsyncIterator[tuple[str, str]]:
    if not await last_sequence(log.stream):
        return
    for each in subjects.in_all_projects([pattern]):
        for subject in sorted({message.subject async for message in one_by_one(log.stream, each)}):
            project = subjects.project_of(subject)
            yield ("" if project == DEFAULT_PROJECT else f" of the project {project}"), subject
