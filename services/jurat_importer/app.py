"""Acts on published events, turns traces into runs, hands runs to external agents, and has a model write tests."""

import asyncio
import os
from contextlib import aclosing, suppress
from functools import partial

from pydantic_core import to_json

from jurat_bus import queues
from jurat_bus.envelope import NewerEvent
from jurat_bus.external_queue import answer_takes
from jurat_bus.importer_requests import GENERATION, NAMING
from jurat_bus.log import Log
from jurat_bus.settings import LaunchSettings
from jurat_bus.stream import Message
from jurat_bus.subscriber import Subscriber
from jurat_commands import external
from jurat_commands.inbox import Inbox, Sender
from jurat_domain.refusals import Refusal
from jurat_domain.secrets import Secrets
from jurat_importer.namer import sort_reasons
from jurat_importer.traces import assemble_traces
from jurat_importer.writer import write
from jurat_llm.models import Models

CAPACITY = 64


async def serve(log: Log) -> None:
    secrets = Secrets(os.environ)
    inbox = Inbox(log, secrets, LaunchSettings().judge)
    subscriber = Subscriber(log, queues.IMPORTER, CAPACITY)

    @subscriber.on
    async def accept_or_reject(message: Message) -> None:
        with suppress(Refusal):  # The inbox has recorded the rejection.
            await inbox.receive(message.body, Sender.of_subject(message.subject), message.sequence)

    async def take(project_log: Log, agent: str) -> bytes:
        with suppress(Refusal, NewerEvent):
            return to_json(await external.take(project_log, agent, wait=0))
        return b"null"

    async with aclosing(Models()) as models, asyncio.TaskGroup() as group:
        group.create_task(GENERATION.serve(log, partial(write, models, secrets)))
        group.create_task(NAMING.serve(log, partial(sort_reasons, models, secrets)))
        group.create_task(subscriber.serve())
        group.create_task(assemble_traces(log, secrets))
        group.create_task(answer_takes(log, take))
