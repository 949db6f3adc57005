"""Stored events that all later code must read. Lines are appended, and never changed or removed.

To add a new type, run `python -m tests.contracts.stored` after `eval "$(jurat env --shell)"`, and make it happen.
An event for admins does not reach that login, so append its line yourself.
"""

import asyncio
import json
import os
from pathlib import Path

import nats

from jurat_bus import subjects
from jurat_domain.events import EVENTS

FILE = Path(__file__).with_name("stored_events.jsonl")


def lines():
    return [json.loads(line) for line in FILE.read_bytes().splitlines()]


def missing():
    return {kind.type_name() for kind in EVENTS} - {line["event"]["type"] for line in lines()}


def append(subject, event):
    with FILE.open("a") as file:
        file.write(json.dumps({"subject": subject, "event": event}, separators=(",", ":")) + "\n")


async def main():
    async with await nats.connect(os.environ["JURAT_NATS_URL"]) as bus:
        heard = await bus.subscribe(subjects.ALL)
        while wanted := missing():
            print("Waiting for", *sorted(wanted))
            async for message in heard.messages:
                if (event := json.loads(message.data))["type"] in wanted and "dataref" not in event:
                    append(message.subject, event)
                    break


if __name__ == "__main__":
    asyncio.run(main())
