"""Webhook definitions, the URLs that they may call, and their signing secrets."""

import hmac
from base64 import b64encode
from datetime import datetime
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Literal, get_args

from pydantic import Field, HttpUrl, ValidationError

from jurat_domain.base import Id, Model
from jurat_domain.key_shapes import SECRET_REFERENCE
from jurat_domain.refusals import Refusal

WebhookType = Literal["execution.finished", "execution.compared", "verdict.changed", "version.regressed"]

NOT_PUBLIC = "the address is not public, and JURAT_WEBHOOK_ALLOW_PRIVATE is not set"
_SECRET_PLACEHOLDER = "secret-reference"
_NAT64 = ip_network("64:ff9b::/96")


class WebhookRequest(Model):
    url: str = Field(max_length=2000, pattern=r"^[^\x00-\x20\x7f]+$", description="May hold ${secret:NAME}.")
    experiment: Id | None = Field(None, description="By default, all.")
    types: list[WebhookType] = Field(list(get_args(WebhookType)), min_length=1, max_length=10)


class Webhook(WebhookRequest):
    id: str
    created_at: datetime
    deleted_at: datetime | None = None


class NewWebhook(Webhook):
    secret: str
    """Shown once, and stored nowhere."""


class Delivery(Model):
    """One attempt to send a message."""

    webhook: str
    message_id: str
    type: WebhookType
    execution: str
    attempt: int
    at: datetime
    outcome: Literal["delivered", "retrying", "given_up"]
    status: int | None = None
    cause: str | None = None
    next_attempt_at: datetime | None = None


class ShownDelivery(Delivery):
    waiting: bool = False
    """Whether the message still waits for its next attempt. `outcome` says only what was decided at the time."""

    @property
    def state(self) -> str:
        if self.outcome == "retrying" and not self.waiting:
            return "failed"
        return self.outcome.replace("_", " ")


class ShownWebhook(Webhook):
    last_delivery: ShownDelivery | None = None


def signing_secret(operator_key: str, webhook_id: str) -> str:
    derived = hmac.digest(operator_key.encode(), f"webhook:{webhook_id}".encode(), "sha256")
    return f"whsec_{b64encode(derived).decode()}"


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(inner)
        if address.is_site_local:
            return False
    return address.is_global and not address.is_multicast and not address.is_reserved


def check_target(url: str, allow_private: bool) -> None:
    """Reject an invalid or private URL. Host names and secrets are checked later, on connecting."""
    if SECRET_REFERENCE.fullmatch(url):
        return
    try:
        if not url.lower().startswith(("http://", "https://")):
            raise Refusal("the URL should start with https:// or http://")
        parsed = HttpUrl(SECRET_REFERENCE.sub(_SECRET_PLACEHOLDER, url))
    except ValidationError as error:
        raise Refusal(f"the URL is not valid: {error.errors()[0]['msg']}") from None
    if (parsed.password or parsed.username) not in (None, _SECRET_PLACEHOLDER):
        raise Refusal("the URL would be stored with its password: write ${secret:NAME} in its place")
    try:
        address = ip_address((parsed.host or "").strip("[]"))
    except ValueError:
        return
    if not allow_private and not is_public(address):
        raise Refusal(NOT_PUBLIC)
