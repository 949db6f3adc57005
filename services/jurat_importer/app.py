"""On an event in the inbox, act on it or reject it. On a request for a run, hand one out. On a brief, write."""

import asyncio
import os
from contextlib import aclosing, suppress
from functools import partial

from pydantic_core import to_json

from jurat_bus import queues, subjects
from jurat_bus.external_queue import answer_takes
from jurat_bus.generation import serve_generation
from jurat_bus.log import Log
from jurat_bus.settings import LaunchSettings
from jurat_bus.stream import Message
from jurat_bus.worker import Worker
from jurat_commands import external
from jurat_commands.inbox import Inbox, Sender
from jurat_domain.refusals import Refusal
from jurat_domain.secrets import Secrets
from jurat_importer.writer import write
from jurat_llm.models import Models

CAPACITY = 64


async def serve(log: Log) -> None:
    secrets = Secrets(os.environ)
    inbox = Inbox(log, secrets, LaunchSettings().judge)

    async def receive(message: Message, _again: bool) -> None:
        name = subjects.last_id(message.subject)
        with suppress(Refusal):
            await inbox.receive(
                message.body, Sender(name, name if message.subject == subjects.agent_inbox(name) else None)
            )

    async def take(agent: str) -> bytes:
        with suppress(Refusal):
            return to_json(await external.take(log, agent, wait=0))
        return b"null"

    async with aclosing(Models()) as models, asyncio.TaskGroup() as group:
        group.create_task(serve_generation(log, partial(write, models, secrets)))
        group.create_task(Worker(log.inbox, queues.IMPORTER, receive, CAPACITY, log.ack_wait).run(grace=1))
        group.create_task(answer_takes(log, take))
