"""Saves, labels and selects agent versions."""

import asyncio
from collections.abc import Callable
from copy import copy
from datetime import datetime
from functools import cache

from cachetools import LRUCache

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_domain.agents import Agent
from jurat_domain.events import AgentLabelled, AgentSaved, AgentUnlabelled
from jurat_domain.keys import Key
from jurat_domain.refusals import NotFound, Refusal, suggestion
from jurat_domain.versions import AgentHistory, AgentVersion, Sources, agent_digest, split_selector
from jurat_formats.source_texts import keep_texts


@cache
def _histories(_log: Log) -> LRUCache[tuple[str, str], tuple[AgentHistory, int]]:
    return LRUCache(1000)


async def history(log: Log, agent_id: str) -> tuple[AgentHistory, int]:
    """Return the agent's history and its last sequence, reading only the events since the previous call."""
    known, sequence = _histories(log.root).get((log.project, agent_id)) or (AgentHistory(id=agent_id), 0)
    newer = [stored async for stored in log.read(subjects.agent(agent_id), sequence)]
    if not newer:
        return known, sequence
    # Change a copy, since other requests may be using the cached history.
    known = known.model_copy(update={name: copy(value) for name, value in known})
    for stored in newer:
        match stored.event:
            case AgentSaved(agent=agent):
                known.versions[agent.version] = agent
            case AgentLabelled(label=label, version=version, at=at):
                known.labels[label] = version
                known.labelled_at[label] = at
            case AgentUnlabelled(label=label):
                known.labels.pop(label, None)
                known.labelled_at.pop(label, None)
    _histories(log.root)[log.project, agent_id] = known, newer[-1].sequence
    return known, newer[-1].sequence


async def select(log: Log, selector: str) -> AgentVersion:
    agent_id, choice = split_selector(selector)
    return (await history(log, agent_id))[0].select(choice)


def next_version(
    known: AgentHistory, definition: Agent, sources: Sources | None, deployed: bool = False
) -> AgentVersion:
    digest = agent_digest(definition, sources)
    if known.latest and known.latest.digest == digest:
        return known.latest.model_copy(update={"definition": definition, "sources": sources})
    from_file = next((version for version in reversed(known.versions.values()) if not version.deployed), None)
    if known.latest and from_file and from_file.digest == digest and not deployed:
        # Applying an unchanged project file must not undo later deployments.
        return known.latest.model_copy(update={"sources": sources})
    return AgentVersion(
        id=definition.id,
        version=len(known.versions) + 1,
        digest=digest,
        definition=definition,
        sources=sources,
        created_at=now(),
        deployed=deployed,
    )


async def save(log: Log, key: Key, definition: Agent, sources: Sources | None) -> tuple[AgentVersion, bool]:
    """Return the agent's version, and whether the version is new."""
    while True:
        known, sequence = await history(log, definition.id)
        version = next_version(known, definition, sources)
        if version == known.latest:
            return version, False
        key.require("admin", f"change the agent '{definition.id}'")
        if await log.append(AgentSaved(at=now(), agent=version), after=sequence):
            if sources and sources.files and not sources.bundle:
                await asyncio.to_thread(keep_texts, sources)
            return version, version.version not in known.versions


async def edit(log: Log, key: Key, agent_id: str, change: Callable[[AgentVersion | None], Agent]) -> AgentVersion:
    """Save `change(latest)`, where latest is None for a new agent. Keep its files. Retry after a rival save."""
    key.require("admin", f"change the agent '{agent_id}'")
    while True:
        known, sequence = await history(log, agent_id)
        definition = change(known.latest)
        version = next_version(known, definition, known.latest.sources if known.latest else None)
        if version == known.latest or await log.append(AgentSaved(at=now(), agent=version), after=sequence):
            return version


async def deploy(
    log: Log,
    agent_id: str,
    revision: str,
    label: str | None = None,
    time: datetime | None = None,
    reported: bool = False,
) -> AgentVersion:
    """Find or create the version with this revision, and move the label to it.

    A revision that a run only `reported` does not become the latest version of an agent that Jurat runs itself.
    """
    _require_movable(label)
    while True:
        known, sequence = await history(log, agent_id)
        latest = known.select("latest")
        version = known.with_revision(revision)
        was_only_reported = version is not None and version.late and version.deployed_at is None
        if version is None or (was_only_reported and not reported):
            definition = latest.definition.model_copy(update={"revision": revision})
            new = version.model_copy() if version else next_version(known, definition, latest.sources, deployed=True)
            new.late = reported and definition.kind != "external"
            if time:
                new.deployed_at = min(time, now())
                new.late = known.was_overtaken(label, time)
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
    key.require("deployer", "label an agent version")
    _require_movable(name)
    agent_id, choice = split_selector(selector)
    while True:
        known, sequence = await history(log, agent_id)
        number = known.select(choice).version
        moved = AgentLabelled(at=now(), agent=agent_id, label=name, version=number)
        if known.labels.get(name) == number or await log.append(moved, after=sequence):
            return await select(log, f"{agent_id}@{number}")


async def unlabel(log: Log, key: Key, agent_id: str, name: str) -> AgentVersion:
    """Remove a label, and return the version that had it."""
    key.require("deployer", "remove a label from an agent")
    if name == "latest":
        raise Refusal("'latest' always means the newest version, and cannot be removed")
    while True:
        known, sequence = await history(log, agent_id)
        known.select("latest")  # Refuses an agent that does not exist.
        if name not in known.labels:
            raise NotFound(f"the agent '{agent_id}' has no label '{name}'{suggestion(name, known.labels)}")
        if await log.append(AgentUnlabelled(at=now(), agent=agent_id, label=name), after=sequence):
            return await select(log, f"{agent_id}@{known.labels[name]}")
