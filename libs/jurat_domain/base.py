"""The model and the field types that every definition shares."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, JsonValue

from jurat_domain.limits import MAX_DEPTH, MAX_SECONDS, MAX_TEXT
from jurat_domain.text import Unquoted, map_text, too_deep

ID = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,127}"
ONE_LINE = r"^[^\x00-\x1f]+$"
DEFAULT_PROJECT = "default"


class Model(BaseModel):
    """Rejects unknown keys. Code that reads stored events passes `extra="ignore"`."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


def _not_blank(text: str) -> str:
    if text.isspace():
        raise ValueError("must not be blank")
    return text


def restore_unquoted(value: Any) -> Any:
    """Turn each `Unquoted` in a JSON value back into its number or boolean."""
    if too_deep(value):
        raise ValueError(f"is nested more than {MAX_DEPTH} levels deep")
    return map_text(value, lambda text: text.value() if isinstance(text, Unquoted) else text)


Id = Annotated[str, Field(pattern=f"^{ID}$")]
ProjectId = Annotated[Id, Field(max_length=64)]
Name = Annotated[str, Field(min_length=1, max_length=500)]
Text = Annotated[str, Field(min_length=1, max_length=MAX_TEXT), AfterValidator(_not_blank)]
ModelName = Annotated[str, Field(pattern=r"^[\w@.-]+(:?/?[\w@.-]+)*$", max_length=200)]
Url = Annotated[str, Field(pattern=r"^https?://\S+$", max_length=4096)]
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Percent = Annotated[float, Field(ge=0, le=100)]


def _not_a_fraction(percent: float) -> float:
    if 0 < percent < 1:
        raise ValueError(f"is a percentage, so {percent:g} would pass almost anything: write {percent * 100:g}")
    return percent


Threshold = Annotated[Percent, AfterValidator(_not_a_fraction)]
Seconds = Annotated[float, Field(gt=0, le=MAX_SECONDS)]
JsonObject = Annotated[dict[str, JsonValue], BeforeValidator(restore_unquoted)]


def require_unique(what: str, ids: Iterable[str]) -> None:
    for name, count in Counter(ids).items():
        if count > 1:
            raise ValueError(f"{count} {what} have the id '{name}'")


def digest(*parts: BaseModel | JsonValue | dict[str, str]) -> str:
    """Hash canonical JSON. Defaults are left out, so that a new optional field changes no digest."""
    plain = [p.model_dump(mode="json", exclude_defaults=True) if isinstance(p, BaseModel) else p for p in parts]
    return hashlib.sha256(json.dumps(plain, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
