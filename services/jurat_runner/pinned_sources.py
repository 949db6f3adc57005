"""Checks that an attempt runs the content that its version pinned."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from cachetools import LRUCache

from jurat_domain.agents import Agent
from jurat_domain.versions import AgentVersion, Sources
from jurat_formats.sources import changed_source, current_files
from jurat_formats.stamps import Stamps, stamps_of
from jurat_formats.written_files import is_always_source, may_be_written, note_written
from jurat_runner.attempt import Attempt, Ended, Shared
from jurat_runner.source_copies import SourceCopies, require_seen


class CheckedSources:
    """Caches the file stamps with which each agent version last passed the check."""

    def __init__(self) -> None:
        self.stamps: LRUCache[tuple[str, str], Stamps] = LRUCache(100)


@asynccontextmanager
async def unchanged_sources(attempt: Attempt, agent: AgentVersion) -> AsyncIterator[None]:
    """Give the attempt its sources. Check them before and after it, since an agent may read a file at any time."""
    if not agent.sources:
        yield
        return
    shared = attempt.shared
    attempt.sources = pinned = await shared.singleton(SourceCopies).of(shared, agent.sources)
    checked = shared.singleton(CheckedSources).stamps
    key = pinned.root, agent.digest
    before, changed = await asyncio.to_thread(_check_before, agent.definition, pinned, checked.get(key))
    _raise_if_changed(shared, agent, changed)
    checked[key] = before
    try:
        yield
    finally:
        changed = await asyncio.to_thread(_check_after, agent.definition, pinned, before)
        if not isinstance(sys.exception(), asyncio.CancelledError):
            _raise_if_changed(shared, agent, changed)


def _raise_if_changed(shared: Shared, agent: AgentVersion, name: str | None) -> None:
    if name and agent.sources:
        if agent.sources.bundle:
            raise shared.singleton(SourceCopies).spoiled(shared, agent.sources, name)
        require_seen(agent.sources.root)
        cause = f"a source has changed since version {agent.version}: {name}"
        raise Ended("error", f"{cause}. Apply the project again, or leave the file out with `sources`", final=True)


def _check_before(agent: Agent, pinned: Sources, checked: Stamps | None) -> tuple[Stamps, str | None]:
    stamps = current_files(agent, pinned)
    if stamps == checked:
        return stamps, None
    touched = [name for name, stamp in stamps.items() if not checked or checked.get(name) != stamp]
    _remove_stale_bytecode(pinned.root, {name: stamps[name] for name in touched if name.endswith(".py")})
    return stamps, changed_source(agent, pinned, stamps)


def _check_after(agent: Agent, pinned: Sources, before: Stamps) -> str | None:
    after = current_files(agent, pinned) if pinned.folders else stamps_of(pinned.root, before)
    if after == before:
        return None
    touched = (name for name in before.keys() | after.keys() if before.get(name) != after.get(name))
    if pinned.folders and (written := [name for name in touched if _written_by_agent(pinned, name)]):
        note_written(pinned, written)
    return changed_source(agent, pinned, after)


def _written_by_agent(pinned: Sources, name: str) -> bool:
    return may_be_written(pinned, name) if name in pinned.files else not is_always_source(name)


def _remove_stale_bytecode(root: str, modules: Stamps) -> None:
    """Delete .pyc files older than their source. Python misses an edit that keeps the size and mtime second."""
    for folder in {Path(name).parent for name in modules}:
        for cached in Path(root, folder).glob("__pycache__/*.pyc"):
            if stamp := modules.get(str(folder / f"{cached.name.partition('.')[0]}.py")):
                with suppress(OSError):
                    if cached.stat().st_ctime_ns <= stamp[-1]:
                        cached.unlink()
