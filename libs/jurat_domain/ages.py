"""A length of time, written as seconds or as `12h`."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def _in_seconds(age: object) -> object:
    if not isinstance(age, str | bool):
        return age
    if found := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?([smhdw]?)", str(age)):
        return float(found[1]) * _UNITS[found[2]]
    raise ValueError("should be seconds, or a number with s, m, h, d or w, such as 12h or 7d")


Age = Annotated[float, Field(gt=0), BeforeValidator(_in_seconds, json_schema_input_type=float | str)]
