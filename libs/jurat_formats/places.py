"""Says where in a file a fault is."""

from collections.abc import Iterator
from contextlib import contextmanager

from jurat_domain.refusals import Refusal, refusing_invalid


@contextmanager
def errors_at(place: str) -> Iterator[None]:
    """Prefix each fault of a Refusal with a place, such as "row 7"."""
    try:
        with refusing_invalid():
            yield
    except Refusal as refusal:
        raise type(refusal)(*(f"{place}: {fault}" for fault in refusal.faults)) from None
