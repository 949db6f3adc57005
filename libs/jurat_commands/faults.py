"""Prefixes the field paths in a Refusal: under ('agents', 0), `command` becomes `agents[0].command`."""

from collections.abc import Iterator
from contextlib import contextmanager

from jurat_domain.refusals import Refusal


@contextmanager
def faults_under(*path: str | int) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise refusal.under(*path) from None
