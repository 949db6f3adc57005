"""Reads how long a server asks a client to wait."""

import re
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from time import time

from jurat_domain.limits import MAX_SECONDS

_SECONDS = r"(\d+(?:\.\d+)?)"
_GEMINI_DELAY = re.compile(rf"retryDelay\W+{_SECONDS}s")


def parse_retry_after(headers: Mapping[str, str], body: str = "") -> float:
    """Return the seconds in `Retry-After`, or else in the body, or else 0."""
    retry_after = headers.get("retry-after", "")
    if seconds := re.fullmatch(_SECONDS, retry_after) or _GEMINI_DELAY.search(body):
        return min(float(seconds[1]), MAX_SECONDS)
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(retry_after).timestamp() - time()
    return 0
