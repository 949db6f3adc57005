"""From what a person filled in to the model that a command or a query takes."""

from collections.abc import Mapping
from typing import TypeVar

from jurat_domain.base import Model
from jurat_domain.refusals import refusing_invalid

M = TypeVar("M", bound=Model)


def filled(kind: type[M], typed: Mapping[str, object]) -> M:
    """A field that was left blank counts as not given."""
    trimmed = {name: value.strip() if isinstance(value, str) else value for name, value in typed.items()}
    with refusing_invalid():
        return kind.model_validate({name: value for name, value in trimmed.items() if value != ""})


def names_in(text: str) -> list[str]:
    return text.replace(",", " ").split()
