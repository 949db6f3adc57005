"""The errors that reject a request, with messages for the user."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from http import HTTPStatus
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ValidationError

from jurat_domain.base import ID, ONE_LINE, Model
from jurat_domain.key_shapes import KEY_SHAPES
from jurat_domain.text import shorten

MAX_FAULTS = 20


class Fault(Model):
    path: list[str | int] = []
    cause: str

    def __str__(self) -> str:
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.path)
        return f"{field.removeprefix('.')}: {self.cause}" if field else self.cause


class Refusal(Exception):
    """A request was rejected and changed nothing. The base class itself means bad input."""

    status: ClassVar[int] = 422
    type_uri: ClassVar[str] = "about:blank"

    def __init__(self, *faults: Fault | str) -> None:
        self.faults = [Fault(cause=fault) if isinstance(fault, str) else fault for fault in faults]
        super().__init__("\n".join(map(str, self.faults)))

    @classmethod
    def at(cls, path: Sequence[str | int], cause: str) -> Self:
        return cls(Fault(path=list(path), cause=cause))

    @classmethod
    def of(cls, errors: Sequence[Mapping[str, Any]]) -> Self:
        """Convert pydantic's errors. Unknown keys come first: a misspelling often causes the rest."""
        ranked = sorted(errors, key=lambda error: error["type"] != "extra_forbidden")
        return cls(*(Fault(path=_path(e["loc"]), cause=_cause(e)) for e in ranked[:MAX_FAULTS]))

    def under(self, *path: str | int) -> Self:
        return type(self)(*(Fault(path=[*path, *f.path], cause=f.cause) for f in self.faults))


@contextmanager
def refusing_invalid() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise Refusal.of(error.errors()) from None


@contextmanager
def faults_under(*path: str | int) -> Iterator[None]:
    """Put `path` before the path of each fault."""
    try:
        yield
    except Refusal as refusal:
        raise refusal.under(*path) from None


class FilesNotSeen(Refusal):
    """The server does not see a project's files. The client then sends them."""

    type_uri = "urn:jurat:files-not-seen"


class Unauthenticated(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class Unavailable(Refusal):
    status = 503


class Damaged(Unavailable):
    """The log has lost events. Asking again does not help."""

    type_uri = "urn:jurat:damaged-log"

    @classmethod
    def because(cls, what: str) -> Self:
        return cls(
            f"the event log is damaged: {what}. Restore a backup with `jurat restore FILE`, "
            "or go on without what is lost with `jurat doctor --accept-loss`"
        )


class Problem(Model):
    """An error response, as RFC 9457 problem details."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[Fault] = []

    @classmethod
    def of(cls, refusal: Refusal) -> Self:
        title = HTTPStatus(refusal.status).phrase
        return cls(
            type=refusal.type_uri, title=title, status=refusal.status, detail=str(refusal), errors=refusal.faults
        )

    def refusal(self) -> Refusal:
        if self.type == Damaged.type_uri:
            return Damaged(self.detail)
        if self.type == FilesNotSeen.type_uri:
            return FilesNotSeen(*self.errors)
        # Reversed, so that the first class defined for a status wins.
        kinds: list[type[Refusal]] = [Refusal, *Refusal.__subclasses__()]
        by_status = {each.status: each for each in reversed(kinds)}
        error_class = Unavailable if self.status >= 500 else by_status.get(self.status, Refusal)
        return error_class(*self.errors) if self.errors else error_class(self.detail)


def suggestion(word: str, known: Iterable[str]) -> str:
    close = get_close_matches(word.lower(), list(known), n=1, cutoff=0.7)
    return f"; did you mean '{close[0]}'?" if close and close[0] != word else ""


def _path(location: Sequence[str | int]) -> list[str | int]:
    """Drop union tags, written `<like this>`, from a pydantic error's location: they are not input keys."""
    return [shorten(p, 80) if isinstance(p, str) else p for p in location if not str(p).startswith("<")]


def _field_names(model: type[BaseModel]) -> Iterator[str]:
    yield from model.__annotations__
    for subclass in model.__subclasses__():
        yield from _field_names(subclass)


def _cause(error: Mapping[str, Any]) -> str:
    match error["type"]:
        case "extra_forbidden":
            return "unknown key" + suggestion(str(error["loc"][-1])[:80], _field_names(Model))
        case "string_too_short" if error["input"] == "":
            return "is empty"
        case "missing":
            return "is required"
        case "model_type" | "model_attributes_type" | "dict_type":
            return "should be a mapping of keys to values"
        case "datetime_from_date_parsing":
            return "should be a date or a time, such as 2027-01-31 or 2027-01-31T09:00Z"
        case "string_pattern_mismatch" if error["ctx"]["pattern"] == f"^{ID}$":
            return "should be up to 128 letters, digits, '.', '_' or '-', the first a letter or digit"
        case "string_pattern_mismatch" if error["ctx"]["pattern"] == ONE_LINE:
            return "should be one line of text, and not empty"
        case "string_pattern_mismatch" if error["loc"][-1:] == ("api_key",):
            return "must not hold the key itself: write ${secret:NAME}, and set JURAT_SECRET_NAME"
        case "string_pattern_mismatch":
            shown = shorten(KEY_SHAPES.sub("…", repr(error["input"])), 80)
            return f"{shown} is not of the form {error['ctx']['pattern']}"
        case _:
            return shorten(str(error["msg"]).removeprefix("Value error, ").removeprefix("Input "))
