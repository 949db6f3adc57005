"""Parses what a user typed into the model that a command or a query takes."""

import csv
from collections.abc import Iterable, Mapping
from typing import TypeVar

from pydantic import BaseModel

from jurat_domain.refusals import Refusal, refusing_invalid

M = TypeVar("M", bound=BaseModel)


def parse_form(kind: type[M], typed: Mapping[str, object]) -> M:
    """Validate a form's values, treating a blank field as not given."""
    trimmed = {name: value.strip() if isinstance(value, str) else value for name, value in typed.items()}
    return validate(kind, {name: value for name, value in trimmed.items() if value != ""})


def validate(kind: type[M], values: Mapping[str, object]) -> M:
    with refusing_invalid():
        return kind.model_validate(values)


def pick(sent: Mapping[str, object], *names: str) -> dict[str, str]:
    """Return these fields of a form or a query string, with "" for any that is missing or is a file."""
    return {name: text if isinstance(text := sent.get(name), str) else "" for name in names}


def split_names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def split_tags(text: str) -> list[str]:
    """Split at commas, except within double quotes, since a tag may hold spaces and commas."""
    try:
        typed = next(csv.reader([text.strip()], skipinitialspace=True, strict=True))
    except csv.Error:
        raise Refusal.at(["tags"], 'should be separated by commas, as in: smoke, "late, lost"') from None
    return [tag.strip() for tag in typed if tag.strip()]


def join_tags(tags: Iterable[str]) -> str:
    return ", ".join('"{}"'.format(tag.replace('"', '""')) if "," in tag or '"' in tag else tag for tag in tags)
