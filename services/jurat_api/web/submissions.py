"""Handles a form once, however often it is sent and whichever replicas it reaches.

A submission is one session's form with its `once` token and its content. The first request claims it in NATS and
stores its answer there. A repeat waits for that answer, and gets it too.
"""

import asyncio
import hashlib
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime
from time import monotonic

from fastapi import Request, Response
from pydantic import BaseModel, Field

from jurat_api.backend import Backend
from jurat_bus.encrypted_values import EncryptedValue
from jurat_bus.log import now
from jurat_domain.base import digest
from jurat_domain.refusals import Conflict, TooLarge, Unavailable

RENEW_SECONDS = 5.0
ABANDONED_SECONDS = 20.0
_POLL_SECONDS = 0.05


class Answer(BaseModel):
    status: int
    body: str | None
    """None if the page was too large to keep."""
    headers: dict[str, str] = {}
    at: datetime = Field(default_factory=now)

    @classmethod
    def of(cls, response: Response) -> "Answer":
        headers = {name: text for name, text in response.headers.items() if name in ("location", "content-type")}
        return cls(status=response.status_code, body=bytes(response.body).decode(), headers=headers)

    @property
    def is_refusal(self) -> bool:
        return self.status >= 400


class _Claim(BaseModel):
    request: str
    """A random id of the request that does the work."""
    answer: Answer | None = None


_NO_ANSWER = Answer(status=500, body=None)


async def submission_id(request: Request) -> str | None:
    """Hash a form's address and content. A form without a token, as from a script, is never a repeat."""
    form = await request.form()
    if not form.get("once"):
        return None
    content = []
    for name, value in form.multi_items():
        if isinstance(value, str):
            content.append(digest(name, value))
        else:
            content.append(digest(name, value.filename, hashlib.sha256(await value.read()).hexdigest()))
            await value.seek(0)
    return digest(request.url.path, request.url.query, *content)[:32]


class Submission:
    def __init__(self, jurat: Backend, session: str, id: str) -> None:
        self.id = id
        self._jurat = jurat
        self._stored = EncryptedValue(jurat.log, f"{session} {id}")
        self._request = secrets.token_hex(8)

    async def handle_once(self, handle: Callable[[], Awaitable[Response]]) -> tuple[Answer, bool]:
        """Return the answer, and whether it is stored. A refused form may be sent again, since it changed nothing."""
        claim, sequence = await self._read()
        if claim is None or (claim.answer and claim.answer.is_refusal):
            await self._write(_Claim(request=self._request), sequence)
            claim, _ = await self._read()
        if claim is None or claim.request != self._request:
            return await self.repeated(), True

        answer = _NO_ANSWER
        done = asyncio.Event()
        renewing = asyncio.create_task(self._renew_until(done))
        try:
            answer = Answer.of(await handle())
        finally:
            done.set()
            await renewing
            is_stored = await self._store(answer)
        return answer, is_stored

    async def was_sent(self) -> bool:
        return (await self._read())[0] is not None

    async def answer(self) -> Answer | None:
        claim, _ = await self._read()
        return claim.answer if claim else None

    async def repeated(self) -> Answer:
        """Wait for the answer to the first request. Refuse if there is none to show."""
        answer = await self._wait()
        if answer.body is not None:
            return answer
        if answer.status == _NO_ANSWER.status:
            raise Unavailable(
                "Jurat stopped while it handled this form. Look whether it took effect before you send it again."
            )
        if answer.is_refusal:
            raise Conflict("This form was sent twice, and refused. Go back and send it again to see why.")
        raise Conflict("This form was sent before, and it took effect then. Its answer was too large to show again.")

    async def _wait(self) -> Answer:
        seen, deadline = None, 0.0
        while True:
            claim, sequence = await self._read()
            if claim and claim.answer:
                return claim.answer
            if sequence != seen:
                seen, deadline = sequence, monotonic() + ABANDONED_SECONDS
            elif monotonic() > deadline:
                await self._write(_Claim(request=self._request, answer=_NO_ANSWER), sequence)
            await asyncio.sleep(_POLL_SECONDS)

    async def _renew_until(self, done: asyncio.Event) -> None:
        """Show a waiting repeat that this replica lives, since a model may write for minutes."""
        while not done.is_set():
            try:
                await asyncio.wait_for(done.wait(), RENEW_SECONDS)
            except TimeoutError:
                with suppress(Unavailable):
                    await self._replace(None)

    async def _store(self, answer: Answer) -> bool:
        """Never raise: the work is done, and its answer must reach the user."""
        with suppress(Unavailable):
            try:
                await self._replace(answer)
                return True
            except TooLarge:
                await self._replace(answer.model_copy(update={"body": None}))
        return False

    async def _replace(self, answer: Answer | None) -> None:
        _, sequence = await self._read()
        await self._write(_Claim(request=self._request, answer=answer), sequence)

    async def _read(self) -> tuple[_Claim | None, int]:
        value, sequence = await self._jurat.call(self._stored.read())
        return _Claim.model_validate_json(value) if value else None, sequence

    async def _write(self, claim: _Claim, after: int) -> None:
        await self._jurat.call(self._stored.write(claim.model_dump_json().encode(), after))
