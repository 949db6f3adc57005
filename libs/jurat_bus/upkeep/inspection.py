"""Asks the server about Jurat's streams and queues."""

from typing import Any

from pydantic import BaseModel

from jurat_bus.discovery import discover_replicas
from jurat_bus.log import Log
from jurat_bus.stream import NO_STREAM, Stream

RESTORING = "jurat_restoring"
"""The stream metadata key that marks an unfinished restore. Its value is the backup's checksum."""


class StreamFacts(BaseModel):
    name: str
    on_disk: bool
    drops_old: bool
    expires: bool
    replicas: int
    replicas_behind: int
    bytes: int
    max_bytes: int | None
    last_sequence: int
    restoring: bool


async def stream_info(stream: Stream) -> dict[str, Any] | None:
    return await stream.api(f"STREAM.INFO.{stream.name}", {}, unless=NO_STREAM)


async def stream_facts(stream: Stream) -> StreamFacts | None:
    if (info := await stream_info(stream)) is None:
        return None
    config = info["config"]
    return StreamFacts(
        name=stream.name,
        on_disk=config["storage"] == "file",
        drops_old=config["discard"] != "new" or config["max_msgs_per_subject"] > 0,
        expires=config["max_age"] > 0,
        replicas=config["num_replicas"],
        replicas_behind=sum(not peer["current"] for peer in info.get("cluster", {}).get("replicas", [])),
        bytes=info["state"]["bytes"],
        max_bytes=config["max_bytes"] if config["max_bytes"] > 0 else None,
        last_sequence=info["state"]["last_seq"],
        restoring=RESTORING in config.get("metadata", {}),
    )


async def last_sequence(stream: Stream) -> int:
    facts = await stream_facts(stream)
    return facts.last_sequence if facts else 0


async def half_restored(log: Log) -> bool:
    facts = await stream_facts(log.stream)
    return facts is not None and facts.restoring


async def consumers(stream: Stream) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    while page := await stream.api(f"CONSUMER.LIST.{stream.name}", {"offset": len(found)}, unless=NO_STREAM):
        found += page["consumers"] or []
        if not page["consumers"] or len(found) >= page["total"]:
            break
    return found


async def services_present(log: Log) -> set[str]:
    """Name the running services. The `triggers` queue belongs to the scheduler."""
    return {presence.service for presence in await discover_replicas(log)} - {"triggers"}


def clustered(log: Log) -> bool:
    return len(log.stream.client.servers) > 1
