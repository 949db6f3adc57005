"""Creates and deletes webhooks."""

from secrets import token_hex
from typing import Annotated

from pydantic import Field, SecretStr

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_bus.settings import Settings
from jurat_commands import experiments
from jurat_domain.base import Seconds
from jurat_domain.events import WebhookSaved
from jurat_domain.exchange.webhooks import NewWebhook, Webhook, WebhookRequest, check_target, signing_secret
from jurat_domain.keys import Key
from jurat_domain.refusals import Conflict, NotFound, Refusal
from jurat_domain.secrets import Secrets


class WebhookSettings(Settings):
    webhook_key: SecretStr | None = Field(None, min_length=32)
    """The master key from which each webhook's signing secret is derived."""
    webhook_allow_private: bool = False
    webhook_timeout: Seconds = 15
    webhook_retries: list[Annotated[float, Field(gt=0, le=604_800)]] = [5, 60, 300, 1800, 7200, 18_000, 36_000]
    """Seconds before each further attempt."""


async def create(log: Log, by: Key, request: WebhookRequest, secrets: Secrets) -> NewWebhook:
    by.require("admin", "make a webhook")
    settings = WebhookSettings()
    if settings.webhook_key is None:
        raise Conflict("webhooks cannot be signed: set JURAT_WEBHOOK_KEY for the api and the notifier")
    if secrets.mask(request.url) != request.url:
        raise Refusal("the URL holds the value of a secret: write ${secret:NAME} in its place")
    check_target(request.url, settings.webhook_allow_private)
    if request.experiment and not await experiments.exists(log, request.experiment):
        raise Refusal.at(["experiment"], f"there is no experiment '{request.experiment}'")
    webhook = Webhook(**vars(request), id=token_hex(8), created_at=now())
    await log.append(WebhookSaved(at=now(), webhook=webhook))
    return NewWebhook(**vars(webhook), secret=signing_secret(settings.webhook_key.get_secret_value(), webhook.id))


async def delete(log: Log, by: Key, id_: str) -> Webhook:
    by.require("admin", "delete a webhook")
    while True:
        saved, sequence = await log.last_with_sequence(subjects.webhook(id_), WebhookSaved)
        if saved is None:
            raise NotFound(f"there is no webhook '{id_}'")
        if saved.webhook.deleted_at:
            return saved.webhook
        deleted = saved.webhook.model_copy(update={"deleted_at": now()})
        await log.append(WebhookSaved(at=now(), webhook=deleted), sequence)
