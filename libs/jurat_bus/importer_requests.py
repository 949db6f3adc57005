"""Asks the importer, which holds model keys, for slow work. It bypasses JetStream, so a request is not stored."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from nats.aio.msg import Msg
from nats.errors import Error, NoRespondersError

from jurat_bus.listening import answer_requests
from jurat_bus.log import Log
from jurat_domain.authoring.written import GenerationRequest, Written
from jurat_domain.base import Model
from jurat_domain.failures.naming import ReasonsToSort, SortedReasons
from jurat_domain.refusals import Unavailable

Request = TypeVar("Request", bound=Model)
Answer = TypeVar("Answer", bound=Model)

_HEARTBEAT = b"."
"""Sent while the model works, which may take minutes."""


@dataclass(frozen=True)
class ImporterTask(Generic[Request, Answer]):
    subject: str
    request_type: type[Request]
    answer_type: type[Answer]

    async def ask(self, log: Log, request: Request) -> Answer:
        client = log.stream.client
        try:
            answers = await client.subscribe(client.new_inbox())
            try:
                await client.publish(self.subject, request.model_dump_json().encode(), reply=answers.subject)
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
        return self.answer_type.model_validate_json(answer.data, extra="ignore")

    async def serve(self, log: Log, do: Callable[[Request], Coroutine[None, None, Answer]]) -> None:

        async def answer(request: Msg) -> None:
            # Drop a bad request unlogged, since a ValidationError would quote the user's text.
            with suppress(Error, ValueError):
                work = group.create_task(do(self.request_type.model_validate_json(request.data, extra="ignore")))
                while not (await asyncio.wait([work], timeout=log.ack_wait / 4))[0]:
                    await request.respond(_HEARTBEAT)
                await request.respond(work.result().model_dump_json().encode())

        async with asyncio.TaskGroup() as group:
            await answer_requests(log, self.subject, answer)


GENERATION = ImporterTask("jurat.briefs", GenerationRequest, Written)
NAMING = ImporterTask("jurat.reasons", ReasonsToSort, SortedReasons)
