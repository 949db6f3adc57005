"""Limits the work that one file or request can cause by its patterns and schemas."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidatorFunctionWrapHandler, WrapValidator

T = TypeVar("T")


class Total(NamedTuple):
    """A limit on the sum of the different patterns, or schemas, of one input."""

    what: str
    most: int
    unit: str


class Allowance:
    """Remembers what was validated for one input, so that a copy costs nothing and the rest stays within a total."""

    def __init__(self, is_stored: bool = False) -> None:
        self.is_stored = is_stored
        self._spent: Counter[Total] = Counter()
        self._faults: dict[tuple[Total, Hashable], str | None] = {}

    def validate_once(self, key: Hashable, size: int, total: Total, validate: Callable[[], object]) -> None:
        if self.is_stored:
            return
        if (total, key) not in self._faults:
            self._spend(size, total)
            try:
                validate()
                self._faults[total, key] = None
            except ValueError as error:
                self._faults[total, key] = str(error)
        if fault := self._faults[total, key]:
            raise ValueError(fault)

    def _spend(self, size: int, total: Total) -> None:
        self._spent[total] += size
        if self._spent[total] > total.most:
            raise ValueError(
                f"the different {total.what} of one file or request come to more than the limit of "
                f"{total.most:,} {total.unit}: split it into several"
            )


_STORED = Allowance(is_stored=True)
_current: ContextVar[Allowance | None] = ContextVar("allowance", default=None)


def current_allowance() -> Allowance:
    return _current.get() or Allowance()


def unchecked(validate: Callable[..., T], data: object, **options: object) -> T:
    """Validate stored data, whose patterns and schemas were checked when it was saved."""
    token = _current.set(_STORED)
    try:
        return validate(data, **options)
    finally:
        _current.reset(token)


@contextmanager
def one_allowance() -> Iterator[None]:
    """Count all that is validated inside as one input."""
    token = _current.set(current_allowance())
    try:
        yield
    finally:
        _current.reset(token)


def _validate_as_one(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    if _current.get():
        return validate(value)
    with one_allowance():
        return validate(value)


OneAllowance = WrapValidator(_validate_as_one)
"""Marks a list whose items share an allowance."""
