"""Saving, labelling and choosing agent versions."""

from datetime import datetime
from functools import cache

from cachetools import LRUCache

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_domain.agents import Agent
from jurat_domain.events import AgentLabelled, AgentSaved, Event
from jurat_domain.keys import Key
from jurat_domain.refusals import Refusal
from jurat_domain.versions import AgentHistory, AgentVersion, Sources, agent_digest, split_selector


@cache
def _histories(_log: Log) -> LRUCache[str, tuple[AgentHistory, int]]:
    return LRUCache(1000)


async def history(log: Log, agent_id: str) -> tuple[AgentHistory, int]:
    """With the sequence of its last event. Only what is new since the last call is read."""
    known, sequence = _histories(log).get(agent_id) or (AgentHistory(id=agent_id), 0)
    if news := [stored async for stored in log.read(subjects.agent(agent_id), sequence)]:
        known, sequence = _after(known, [stored.event for stored in news]), news[-1].sequence
        _histories(log)[agent_id] = known, sequence
    return known, sequence


def _after(known: AgentHistory, events: list[Event]) -> AgentHistory:
    """A copy, since others may be deciding on the one that they were given."""
    versions, labels, times = dict(known.versions), dict(known.labels), dict(known.labelled_at)
    for event in events:
        match event:
            case AgentSaved(agent=agent):
                versions[agent.version] = agent
            case AgentLabelled(label=label, version=version):
                labels[label], times[label] = version, event.at
    return known.model_copy(update={"versions": versions, "labels": labels, "labelled_at": times})


async def select(log: Log, selector: str) -> AgentVersion:
    agent_id, choice = split_selector(selector)
    return (await history(log, agent_id))[0].select(choice)


def next_version(
    known: AgentHistory, definition: Agent, sources: Sources | None, deployed: bool = False
) -> AgentVersion:
    """The latest version itself if nothing changed."""
    digest = agent_digest(definition, sources)
    if known.latest and known.latest.digest == digest:
        return known.latest.model_copy(update={"definition": definition, "sources": sources})
    applied = next((version for version in reversed(known.versions.values()) if not version.deployed), None)
    if known.latest and applied and applied.digest == digest and not deployed:
        return known.latest.model_copy(update={"sources": sources})  # Deployments since do not change the file.
    number = len(known.versions) + 1
    return AgentVersion(
        id=definition.id,
        version=number,
        digest=digest,
        definition=definition,
        sources=sources,
        created_at=now(),
        deployed=deployed,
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


async def deploy(
    log: Log, agent_id: str, revision: str, label: str | None = None, time: datetime | None = None
) -> AgentVersion:
    """The version with this revision. If there is none, the latest definition gets it as a new one."""
    _require_movable(label)
    while True:
        known, sequence = await history(log, agent_id)
        latest = known.select("latest")
        if (version := known.with_revision(revision)) is None:
            definition = latest.definition.model_copy(update={"revision": revision})
            new = next_version(known, definition, latest.sources, deployed=True)
            if time:
                new.deployed_at, new.late = min(time, now()), known.was_overtaken(label, time)
            await log.append(AgentSaved(at=now(), agent=new), sequence)
            continue
        if label is None or known.is_late(label, version.version, time):
            return version
        moved = AgentLabelled(at=min(time or now(), now()), agent=agent_id, label=label, version=version.version)
        if await log.append(moved, sequence):
            return version


def _require_movable(label: str | None) -> None:
    if label == "latest":
        raise Refusal("'latest' always means the newest version, and cannot be moved")


async def label(log: Log, key: Key, selector: str, name: str) -> AgentVersion:
    key.require("admin", "label an agent version")
    _require_movable(name)
    agent_id, choice = split_selector(selector)
    while True:
        known, sequence = await history(log, agent_id)
        number = known.select(choice).version
        moved = AgentLabelled(at=now(), agent=agent_id, label=name, version=number)
        if known.labels.get(name) == number or await log.append(moved, after=sequence):
            return await select(log, f"{agent_id}@{number}")
