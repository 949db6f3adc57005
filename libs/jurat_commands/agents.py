"""Saving, labelling and choosing agent versions."""

from functools import cache

from cachetools import LRUCache

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_domain.agents import Agent
from jurat_domain.events import AgentLabelled, AgentSaved
from jurat_domain.keys import Key
from jurat_domain.refusals import Refusal
from jurat_domain.versions import AgentHistory, AgentVersion, Sources, agent_digest, split_selector


@cache
def _histories(_log: Log) -> LRUCache[str, tuple[AgentHistory, int]]:
    return LRUCache(1000)


async def history(log: Log, agent_id: str) -> tuple[AgentHistory, int]:
    """With the sequence of its last event. Only what is new since the last call is read."""
    known, sequence = _histories(log).get(agent_id) or (AgentHistory(id=agent_id), 0)
    versions, labels = dict(known.versions), dict(known.labels)
    async for stored in log.read(subjects.agent(agent_id), sequence):
        sequence = stored.sequence
        match stored.event:
            case AgentSaved(agent=agent):
                versions[agent.version] = agent
            case AgentLabelled(label=label, version=version):
                labels[label] = version
    _histories(log)[agent_id] = found = (
        known.model_copy(update={"versions": versions, "labels": labels}),
        sequence,
    )
    return found


async def select(log: Log, selector: str) -> AgentVersion:
    agent_id, choice = split_selector(selector)
    return (await history(log, agent_id))[0].select(choice)


def next_version(known: AgentHistory, definition: Agent, sources: Sources | None) -> AgentVersion:
    """The latest version itself if nothing changed."""
    digest = agent_digest(definition, sources)
    if known.latest and known.latest.digest == digest:
        return known.latest.model_copy(update={"definition": definition, "sources": sources})
    number = len(known.versions) + 1
    return AgentVersion(
        id=definition.id,
        version=number,
        digest=digest,
        definition=definition,
        sources=sources,
        created_at=now(),
    )


async def save(log: Log, key: Key, definition: Agent, sources: Sources | None) -> tuple[AgentVersion, bool]:
    """Returns the version, and whether it is a new one."""
    while True:
        known, sequence = await history(log, definition.id)
        version = next_version(known, definition, sources)
        if version == known.latest:
            return version, False
        key.require("admin", f"change the agent '{definition.id}'")
        if await log.append(AgentSaved(at=now(), agent=version), after=sequence):
            return version, version.version not in known.versions


async def label(log: Log, key: Key, selector: str, name: str) -> AgentVersion:
    key.require("admin", "label an agent version")
    if name == "latest":
        raise Refusal("'latest' always means the newest version, and cannot be moved")
    agent_id, choice = split_selector(selector)
    while True:
        known, sequence = await history(log, agent_id)
        number = known.select(choice).version
        moved = AgentLabelled(at=now(), agent=agent_id, label=name, version=number)
        if known.labels.get(name) == number or await log.append(moved, after=sequence):
            return await select(log, f"{agent_id}@{number}")
