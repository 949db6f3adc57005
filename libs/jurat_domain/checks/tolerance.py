"""How far a number may be from the expected one."""

from fractions import Fraction
from typing import Annotated

from pydantic import Field

Tolerance = Annotated[
    Annotated[float, Field(ge=0)] | Annotated[str, Field(pattern=r"^[0-9]{1,9}(\.[0-9]{1,20})? ?%$")],
    Field(description="The largest difference that passes: an amount, or a share of the expected number such as 2%."),
]


def is_within(found: Fraction | float, expected: float, tolerance: float | str) -> bool:
    """Compare in exact decimals, so that 59.91 is within 0.01 of 59.9."""
    if isinstance(tolerance, str):
        allowed = abs(_exact(expected)) * Fraction(tolerance.removesuffix("%")) / 100
    else:
        allowed = _exact(tolerance)
    return abs(_exact(found) - _exact(expected)) <= allowed


def with_tolerance(expected: str, tolerance: float | str) -> str:
    return f"{expected} ± {str(tolerance).removesuffix('.0')}" if tolerance else expected


def _exact(number: Fraction | float) -> Fraction:
    return Fraction(str(number))
