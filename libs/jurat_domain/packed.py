"""Long lists from the log, held compressed: an execution may have 100,000 scenarios, and uses a few at a time."""

import zlib
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Annotated, Any, Generic, TypeVar, overload

from pydantic import (
    BaseModel,
    Field,
    GetPydanticSchema,
    TypeAdapter,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapSerializer,
    WrapValidator,
)
from pydantic_core import to_json

M = TypeVar("M", bound=BaseModel)

PAGE = 100
STORED = "stored"
"""The validation context of what was valid when it was appended, and so may be parsed later."""


class Packed(Sequence[M], Generic[M]):
    def __init__(self, kind: type[M], items: list[object]) -> None:
        self._kind, self._length = kind, len(items)
        self._pages = [zlib.compress(to_json(items[n : n + PAGE]), 1) for n in range(0, len(items), PAGE)]

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[M]:
        return (item for page in self._pages for item in _unpack(self._kind, page))

    @overload
    def __getitem__(self, index: int) -> M: ...
    @overload
    def __getitem__(self, index: slice) -> list[M]: ...
    def __getitem__(self, index: int | slice) -> M | list[M]:
        if isinstance(index, slice):
            return [self[n] for n in range(self._length)[index]]
        page, place = divmod(range(self._length)[index], PAGE)
        item: M = _recent(self._kind, self._pages[page])[place]
        return item


def _unpack(kind: type[M], page: bytes) -> list[M]:
    items: list[M] = _list_of(kind).validate_json(zlib.decompress(page), extra="ignore")
    return items


_recent = lru_cache(32)(_unpack)


@cache
def _list_of(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(list[kind])


def packed_when_stored(kind: type[BaseModel], least: int, most: int) -> GetPydanticSchema:
    """Marks a `Sequence[kind]` field. As input, as output and in schemas, it is a plain list."""
    plain: Any = list[kind]  # type: ignore[valid-type]

    def read(items: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        long = info.context == STORED and isinstance(items, list) and len(items) > PAGE
        return Packed(kind, items) if long else validate(items)

    write = WrapSerializer(lambda items, dump: dump(list(items)))
    shape = Annotated[plain, Field(min_length=least, max_length=most), WrapValidator(read), write]
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(shape))
