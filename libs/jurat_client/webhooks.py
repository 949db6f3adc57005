"""Manages webhooks, which needs the admin role."""

from collections.abc import AsyncIterator, Sequence

from jurat_client.transport import Transport, path_of
from jurat_domain.exchange.webhooks import NewWebhook, ShownDelivery, ShownWebhook, Webhook, WebhookType


class Webhooks(Transport):
    async def create_webhook(
        self, url: str, *, experiment: str | None = None, types: Sequence[WebhookType] = ()
    ) -> NewWebhook:
        """Create a webhook, by default for every experiment and type. Only this response holds its secret."""
        body: dict[str, object] = {"url": url, "experiment": experiment}
        if types:
            body["types"] = list(types)
        return await self._post("/webhooks", NewWebhook, body)

    def webhooks(self) -> AsyncIterator[ShownWebhook]:
        return self._pages("/webhooks", ShownWebhook)

    async def delete_webhook(self, webhook: str) -> Webhook:
        return await self._send("DELETE", path_of("webhooks", webhook), Webhook)

    def deliveries(self, webhook: str) -> AsyncIterator[ShownDelivery]:
        """List every delivery attempt, newest first."""
        return self._pages(path_of("webhooks", webhook, "deliveries"), ShownDelivery)
