"""Adds the path of a field to the faults of a refusal."""

from collections.abc import Iterator
from contextlib import contextmanager

from jurat_domain.refusals import Refusal


@contextmanager
def faults_under(*path: str | int) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise refusal.under(*path) from None
