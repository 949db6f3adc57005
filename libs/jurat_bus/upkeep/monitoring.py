"""Reads storage figures from the monitoring port of NATS."""

from typing import NamedTuple

import httpx

from jurat_domain.refusals import Unavailable


class Storage(NamedTuple):
    syncs_always: bool
    free: int
    total: int


async def storage_at(url: str) -> Storage:
    try:
        async with httpx.AsyncClient() as client:
            answer = await client.get(f"{url.rstrip('/')}/varz")
        jetstream = answer.raise_for_status().json()["jetstream"]
        total = jetstream["config"]["max_storage"]
        return Storage(jetstream["config"].get("sync_always", False), total - jetstream["stats"]["storage"], total)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, KeyError, TypeError) as error:
        raise Unavailable(f"no JetStream settings at {url} ({type(error).__name__})") from None
