"""Stores and reads bundles, and the files that they list."""

import asyncio
import hashlib
import io
import tarfile

from jurat_bus import subjects
from jurat_bus.file_store import FileStore
from jurat_bus.log import Log, now
from jurat_domain.base import digest
from jurat_domain.bundles import Bundle, BundleReceipt
from jurat_domain.events import BundleStored
from jurat_domain.keys import Key
from jurat_domain.refusals import Refusal
from jurat_domain.text import shorten


def require_may_send(key: Key) -> None:
    key.require("admin", "send the files of an agent, a workspace or a check")


async def store(log: Log, key: Key, bundle: Bundle) -> BundleReceipt:
    """Store the bundle if all its files are stored. Otherwise say which are missing."""
    require_may_send(key)
    name = await asyncio.to_thread(digest, bundle)
    if not (missing := await FileStore(log.blobs).missing(bundle.sizes)):
        known, sequence = await log.last_with_sequence(subjects.bundle(name), BundleStored)
        if known is None:
            await log.append(BundleStored(at=now(), digest=name, bundle=bundle, stored_by=key.name), after=sequence)
    return BundleReceipt(digest=name, missing=missing)


async def find(log: Log, name: str) -> Bundle | None:
    stored = await log.last(subjects.bundle(name), BundleStored)
    return stored.bundle if stored else None


async def store_files(log: Log, key: Key, archive: bytes) -> None:
    """Store the files of a tar archive, each of which is named by its SHA-256."""
    require_may_send(key)
    await FileStore(log.blobs).put(await asyncio.to_thread(_checked_contents, archive))


def _checked_contents(archive: bytes) -> dict[str, bytes]:
    contents = {}
    try:
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r:") as members:
            for member in members:
                name = shorten(ascii(member.name), 80)
                # A sparse file could unpack to any size.
                if not member.isfile() or member.issparse() or not (file := members.extractfile(member)):
                    raise Refusal(f"{name} in the archive is not a plain file")
                contents[member.name] = content = file.read()
                if hashlib.sha256(content).hexdigest() != member.name:
                    raise Refusal(f"{name} in the archive is not the SHA-256 of its content")
    except (tarfile.TarError, ValueError) as error:
        raise Refusal(f"the body is not an uncompressed tar archive: {error}") from None
    return contents
