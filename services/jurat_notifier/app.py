"""Delivers webhooks. Each has its own queue of the events logged since it was saved."""

import asyncio
from contextlib import aclosing

import structlog

from jurat_bus import queues, subjects
from jurat_bus.log import Log
from jurat_bus.messages import follow_states
from jurat_bus.worker import Worker
from jurat_commands.webhooks import WebhookSettings
from jurat_domain.events import WebhookSaved
from jurat_domain.exchange.webhooks import Webhook, signing_secret

logger = structlog.get_logger()

CAPACITY = 32


async def serve(log: Log) -> None:
    settings = WebhookSettings()
    serving: dict[str, asyncio.Task[None]] = {}
    async with asyncio.TaskGroup() as group, aclosing(follow_states(log, subjects.webhook("*"))) as states:
        async for stored in states:
            if task := serving.pop(stored.subject, None):
                task.cancel()
                await asyncio.wait([task])
            if isinstance(stored.event, WebhookSaved):
                webhook = stored.event.webhook
                queue = queues.of_webhook(stored.project, webhook, stored.sequence)
                if webhook.deleted_at:
                    await queue.delete(log.stream)
                else:
                    serving[stored.subject] = group.create_task(
                        _deliver(log.of(stored.project), settings, webhook, queue)
                    )


async def _deliver(log: Log, settings: WebhookSettings, webhook: Webhook, queue: queues.Queue) -> None:
    # Import late: aiohttp is slow to load, and most installations have no webhook.
    from jurat_notifier.endpoint import Endpoint
    from jurat_notifier.sender import WebhookSender

    if settings.webhook_key is None:
        logger.error("a webhook's messages wait until JURAT_WEBHOOK_KEY is set", webhook=webhook.id)
        return
    secret = signing_secret(settings.webhook_key.get_secret_value(), webhook.id)
    async with aclosing(Endpoint(webhook.url, secret, settings, log.project)) as endpoint:
        sender = WebhookSender(log, webhook, endpoint, settings.webhook_retries)
        await Worker(log, queue, sender.handle, CAPACITY).run()
