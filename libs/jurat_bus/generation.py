"""Asks the importer service to write tests from a document. It bypasses JetStream, so the document is not stored."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress

from nats.aio.msg import Msg
from nats.errors import Error, NoRespondersError

from jurat_bus.listening import answer_requests
from jurat_bus.log import Log
from jurat_domain.authoring.written import GenerationRequest, Written
from jurat_domain.refusals import Unavailable

GENERATION = "jurat.briefs"
_HEARTBEAT = b"."
"""Sent while the model works, which may take minutes."""


async def request_generation(log: Log, request: GenerationRequest) -> Written:
    client = log.stream.client
    try:
        answers = await client.subscribe(client.new_inbox())
        try:
            await client.publish(GENERATION, request.model_dump_json().encode(), reply=answers.subject)
            while (answer := await answers.next_msg(log.ack_wait)).data == _HEARTBEAT:
                pass
        finally:
            await answers.unsubscribe()
        if not answer.data:
            raise NoRespondersError
    except NoRespondersError:
        raise Unavailable("no importer service is running: start one with 'jurat serve importer'") from None
    except (Error, TimeoutError):
        raise Unavailable("the importer service stopped answering; nothing was saved") from None
    return Written.model_validate_json(answer.data, extra="ignore")


async def serve_generation(log: Log, write: Callable[[GenerationRequest], Coroutine[None, None, Written]]) -> None:

    async def answer(request: Msg) -> None:
        # Drop a bad request unlogged, since a ValidationError would quote the user's document.
        with suppress(Error, ValueError):
            work = group.create_task(write(GenerationRequest.model_validate_json(request.data, extra="ignore")))
            while not (await asyncio.wait([work], timeout=log.ack_wait / 4))[0]:
                await request.respond(_HEARTBEAT)
            await request.respond(work.result().model_dump_json().encode())

    async with asyncio.TaskGroup() as group:
        await answer_requests(log, GENERATION, answer)
