"""What an agent's server means by a status, and waiting for one that is busy or down."""

import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from time import monotonic, time
from typing import TypeVar

from jurat_domain.limits import MAX_BYTES, MAX_SECONDS
from jurat_llm.gate import Gate
from jurat_runner.attempt import Attempt, Ended

T = TypeVar("T")

CONNECT_SECONDS = 10
BUSY = (408, 429, 502, 503, 504, 529)
_MAX_LONE_FAILURES = 3
"""How often a request may fail while the server answers others, before the request is taken to be the cause."""


class Unavailable(Exception):
    def __init__(self, trouble: str, status: int = 0, retry_after: str | None = None) -> None:
        super().__init__(trouble)
        self.status, self.seconds = status, _seconds(retry_after or "")


class _Gates:
    def __init__(self) -> None:
        self.by_url: defaultdict[str, Gate] = defaultdict(Gate)


def refusal(status: int, body: bytes, retry_after: str | None) -> Exception:
    trouble = f"HTTP {status}: {body.decode(errors='replace').strip()}".removesuffix(": ")
    if status == 402 or (status == 429 and b"insufficient_quota" in body):
        return Ended("error", f"its quota is spent. {trouble}", halts=True)
    if status in BUSY:
        return Unavailable(trouble, status, retry_after)
    if status in (401, 403, 407):
        return Ended("error", f"check its headers and their secrets. {trouble}", halts=True)
    if status in (404, 405, 410) or status < 400:
        return Ended("error", f"check its url{'; no redirect is followed' * (status < 400)}. {trouble}", halts=True)
    # By the Idempotency-Key convention, an earlier attempt with this key is still under way.
    return Ended("error" if status == 409 else "failed", trouble)


def headers_of(templates: dict[str, str], attempt: Attempt) -> dict[str, str]:
    headers = {name: attempt.bench.secrets.fill(value).strip() for name, value in templates.items()}
    for name, value in headers.items():
        if not (value.isascii() and value.isprintable()):
            raise Ended("error", f"the header {name} holds a line break or other than ASCII", halts=True)
    return headers


def hold_to_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Ended("failed", f"the reply was cut off at the limit of {MAX_BYTES // 1_000_000} MB")


async def patiently(url: str, attempt: Attempt, send: Callable[[], Awaitable[T]]) -> T:
    """Outlast rate limits and outages, off the agent's clock. `url` is as defined, with no secret filled in."""
    gate = attempt.bench.kept(_Gates).by_url[url]
    began, failed_at, lone_failures = monotonic(), float("inf"), 0
    while await gate.enter(began, attempt.patience, attempt.lose):
        sent_at = monotonic()
        try:
            reply = await send()
        except Unavailable as busy:
            attempt.lose(monotonic() - sent_at)
            # The gate outlives the execution, which must not shut out the next one for longer than it waited itself.
            gate.refused(sent_at, busy.status == 429, str(busy), min(busy.seconds, attempt.patience + 1))
            lone_failures += busy.status != 429 and gate.answered_at > failed_at
            if lone_failures >= _MAX_LONE_FAILURES:
                raise Ended("error", f"{url} keeps failing on this request: {busy}", final=True) from None
            failed_at = monotonic()
        except Ended:
            gate.answered()
            raise
        else:
            gate.answered()
            return reply
    raise Ended("error", f"{url} has not answered for {attempt.patience:g} seconds: {gate.trouble}", halts=True)


def _seconds(retry_after: str) -> float:
    if re.fullmatch(r"\d+(\.\d+)?", retry_after):
        return min(float(retry_after), MAX_SECONDS)
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(retry_after).timestamp() - time()
    return 0
