"""Shows how source files changed between two versions of an agent, word by word."""

import asyncio
from itertools import islice

from jurat_api.backend import Backend
from jurat_bus.file_store import FileStore
from jurat_commands import bundles
from jurat_domain.agents.changes import AgentChanges
from jurat_domain.agents.word_diff import Piece, word_diff
from jurat_domain.keys import Key
from jurat_domain.versions import AgentVersion
from jurat_formats.source_texts import MAX_FILE_BYTES, local_text, showable_text

MAX_FILES = 10


async def source_diffs(jurat: Backend, key: Key, base: AgentVersion, new: AgentVersion) -> dict[str, list[Piece]]:
    """Give the diffs by path, for the first files whose text is known on both sides. Only an admin may read code."""
    if not key.may("admin"):
        return {}
    diffs = {}
    for name in islice(AgentChanges.between(base, new).sources, MAX_FILES):
        before, after = await _text(jurat, base, name), await _text(jurat, new, name)
        if before is not None and after is not None:
            diffs[name] = await asyncio.to_thread(word_diff, jurat.secrets.mask(before), jurat.secrets.mask(after))
    return diffs


async def _text(jurat: Backend, version: AgentVersion, name: str) -> str | None:
    """Return "" if the version lacks the file, and None if its text cannot be shown."""
    pinned = version.sources
    if pinned is None or name not in pinned.files:
        return ""
    if not pinned.bundle:
        return await asyncio.to_thread(local_text, pinned, name)
    bundle = await jurat.call(bundles.find(jurat.log, pinned.bundle))
    file = bundle.files.get(name) if bundle else None
    if file is None or file.size > MAX_FILE_BYTES:
        return None
    try:
        contents = await jurat.call(FileStore(jurat.log.blobs).get([file.digest]))
    except ValueError:  # The file is lost, which `jurat doctor` reports.
        return None
    return showable_text(pinned, name, contents[file.digest])
