"""Manages webhooks."""

from jurat_api.backend import Caller, Jurat
from jurat_api.router import HexId, Paging, keyed_router
from jurat_commands import webhooks
from jurat_domain.exchange.webhooks import NewWebhook, ShownDelivery, ShownWebhook, Webhook, WebhookRequest
from jurat_domain.pages import Page

router = keyed_router("webhooks")


@router.post("/webhooks", status_code=201)
async def create_webhook(jurat: Jurat, key: Caller, request: WebhookRequest) -> NewWebhook:
    return await jurat.write(webhooks.create(jurat.log, key, request, jurat.secrets))


@router.get("/webhooks")
async def list_webhooks(jurat: Jurat, key: Caller, query: Paging) -> Page[ShownWebhook]:
    key.require("admin", "list webhooks")
    return await jurat.queries.webhooks(query)


@router.delete("/webhooks/{id}")
async def delete_webhook(jurat: Jurat, key: Caller, id: HexId) -> Webhook:
    return await jurat.write(webhooks.delete(jurat.log, key, id))


@router.get("/webhooks/{id}/deliveries")
async def list_deliveries(jurat: Jurat, key: Caller, id: HexId, query: Paging) -> Page[ShownDelivery]:
    """List delivery attempts, newest first."""
    key.require("admin", "list deliveries")
    return await jurat.queries.deliveries(id, query)
