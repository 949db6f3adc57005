"""Each webhook has a queue of its own, from its creation on. With no webhook, no event is read."""

import asyncio
from contextlib import aclosing

import structlog

from jurat_bus import outbox, queues, subjects
from jurat_bus.log import Log
from jurat_commands.webhooks import WebhookSettings
from jurat_domain.events import WebhookSaved
from jurat_domain.webhooks import Webhook, signing_secret

logger = structlog.get_logger()


async def serve(log: Log) -> None:
    settings = WebhookSettings()
    news: dict[str, tuple[Webhook, int]] = {}
    serving: dict[str, asyncio.Task[None]] = {}
    async with asyncio.TaskGroup() as group, aclosing(log.follow([subjects.webhook("*")], 0)) as batches:
        async for batch, at_end in batches:
            for stored in batch:
                if isinstance(saved := stored.event, WebhookSaved):
                    news[saved.webhook.id] = saved.webhook, stored.sequence
            # Before the end, a deletion may be still to come.
            while at_end and news:
                _, (webhook, sequence) = news.popitem()
                if not webhook.deleted_at:
                    serving[webhook.id] = group.create_task(_serve_one(log, settings, webhook, sequence))
                    continue
                if task := serving.pop(webhook.id, None):
                    task.cancel()
                    await asyncio.wait([task])
                await outbox.discard(log, queues.of_webhook(webhook))


async def _serve_one(log: Log, settings: WebhookSettings, webhook: Webhook, created: int) -> None:
    # The HTTP library is slow to load, and most stacks have no webhook.
    from jurat_notifier.courier import Courier
    from jurat_notifier.endpoint import Endpoint

    if settings.webhook_key is None:
        logger.error("a webhook's messages wait until JURAT_WEBHOOK_KEY is set", webhook=webhook.id)
        return
    secret = signing_secret(settings.webhook_key.get_secret_value(), webhook.id)
    async with aclosing(Endpoint(webhook.url, secret, settings)) as endpoint:
        courier = Courier(log, webhook, endpoint, settings.webhook_retries)
        await outbox.work_off(log, queues.of_webhook(webhook), created, courier.handle, settings.webhook_timeout)
