"""Defines the settings that services share, read from the environment: `nats_url` from JURAT_NATS_URL."""

from typing import Annotated

from pydantic import AfterValidator, ByteSize, Field, FilePath, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="JURAT_", env_ignore_empty=True, hide_input_in_errors=True)


def url_of(*schemes: str) -> AfterValidator:
    def check(url: SecretStr) -> SecretStr:
        if url.get_secret_value().partition("://")[0] not in schemes:
            raise ValueError(f"should start with {schemes[0]}://")
        return url

    return AfterValidator(check)


def _not_inbox(prefix: str) -> str:
    if prefix.startswith("_INBOX"):
        raise ValueError("should not start with _INBOX, where outsiders may listen")
    return prefix


Size = Annotated[ByteSize, Field(ge=1 << 20)]
PostgresUrl = Annotated[SecretStr, url_of("postgresql", "postgres")]


class BusSettings(Settings):
    nats_url: Annotated[SecretStr, url_of("nats", "tls", "ws", "wss")]
    """One URL, or several with commas between."""
    nats_ca: FilePath | None = None
    """A PEM file of CA certificates to trust instead of the system's."""
    nats_certificate: FilePath | None = None
    nats_certificate_key: FilePath | None = None
    """Needed unless the `nats_certificate` file includes the key."""
    nats_credentials: FilePath | None = None
    """A .creds file, in place of a login in the URL."""
    nats_reply_prefix: Annotated[str, AfterValidator(_not_inbox)] = Field("_JURAT", pattern=r"^[\w-]+(\.[\w-]+)*$")
    nats_provision: bool = True
    """Whether to create the streams. If False, wait until they exist."""
    nats_replicas: int = Field(1, ge=1, le=5)
    nats_events_bytes: Size | None = None
    """The `max_bytes` that a new stream gets, such as `10GB`."""
    nats_blobs_bytes: Size | None = None
    nats_inbox_bytes: Size | None = None
    nats_spans_bytes: Size | None = None
    nats_sessions_bytes: Size | None = None
    ack_wait: float = Field(10, ge=1)
    """Seconds without a heartbeat before NATS redelivers a worker's events."""


class LaunchSettings(Settings):
    judge: str | None = None
    """The judge model for a launch that names no judge."""


class WorkerSettings(Settings):
    capacity: int = Field(1000, ge=1)
    """How many runs one replica works on at once."""
    grace: float = Field(20, ge=0)
    """Seconds that work may go on after SIGTERM before it is requeued."""
    only_project: str | None = None
    """Leave other projects' runs in the queue. A command's own stack has only that command's model keys."""
