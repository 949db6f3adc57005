"""Defines the keys and passwords of a home, and reads what is left of them in a damaged file."""

import json
import secrets
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from jurat_bus.logins import Login

# What the user must do after each loss. The other passwords are used by Jurat alone.
REPAIRS = {
    "admin_key": "the admin key is new: `jurat env` prints it",
    "webhook_key": "the webhook signing key is new, so receivers will reject deliveries: make each webhook again",
    "logins": "any bus logins are lost: make them again with `jurat logins create`",
}


def password() -> str:
    return f"p{secrets.token_hex(24)}"


class Credentials(BaseModel):
    admin_key: str = Field(default_factory=lambda: f"jurat_{secrets.token_urlsafe(32)}", min_length=1)
    postgres: str = Field(default_factory=password, min_length=1)
    nats_service: str = Field(default_factory=password, min_length=1)
    nats_local: str = Field(default_factory=password, min_length=1)
    webhook_key: str = Field(default_factory=password, min_length=1)
    logins: list[Login] = []


def read_credentials(stored: bytes) -> tuple[Credentials, set[str]]:
    """Return the credentials, and the names of the fields that were missing or invalid and so are new."""
    fields: dict[str, Any] = {}
    with suppress(ValueError, TypeError):
        fields = dict(json.loads(stored))
    try:
        credentials = Credentials.model_validate(fields)
    except ValidationError as error:
        invalid = {fault["loc"][0] for fault in error.errors()}
        credentials = Credentials.model_validate({name: fields[name] for name in fields.keys() - invalid})
    return credentials, Credentials.model_fields.keys() - credentials.model_fields_set
