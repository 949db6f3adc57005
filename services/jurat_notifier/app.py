"""Each webhook has a queue of its own, from its creation on. With no webhook, no event is read."""

import asyncio
from contextlib import aclosing

import structlog

from jurat_bus import outbox, queues, subjects
from jurat_bus.log import Log
from jurat_bus.messages import follow_states
from jurat_commands.webhooks import WebhookSettings
from jurat_domain.events import WebhookSaved
from jurat_domain.exchange.webhooks import Webhook, signing_secret

logger = structlog.get_logger()


async def serve(log: Log) -> None:
    settings = WebhookSettings()
    serving: dict[str, asyncio.Task[None]] = {}
    async with asyncio.TaskGroup() as group, aclosing(follow_states(log, subjects.webhook("*"))) as states:
        async for stored in states:
            match stored.event:
                case WebhookSaved(webhook=webhook) if webhook.deleted_at:
                    if task := serving.pop(webhook.id, None):
                        task.cancel()
                        await asyncio.wait([task])
                    await outbox.discard(log, queues.of_webhook(webhook))
                case WebhookSaved(webhook=webhook):
                    serving[webhook.id] = group.create_task(_serve_one(log, settings, webhook, stored.sequence))


async def _serve_one(log: Log, settings: WebhookSettings, webhook: Webhook, created: int) -> None:
    # The HTTP library is slow to load, and most stacks have no webhook.
    from jurat_notifier.endpoint import Endpoint
    from jurat_notifier.sender import WebhookSender

    if settings.webhook_key is None:
        logger.error("a webhook's messages wait until JURAT_WEBHOOK_KEY is set", webhook=webhook.id)
        return
    secret = signing_secret(settings.webhook_key.get_secret_value(), webhook.id)
    async with aclosing(Endpoint(webhook.url, secret, settings)) as endpoint:
        courier = WebhookSender(log, webhook, endpoint, settings.webhook_retries)
        await outbox.work_off(log, queues.of_webhook(webhook), created, courier.handle, settings.webhook_timeout)
