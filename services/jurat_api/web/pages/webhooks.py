"""Lists, creates and deletes webhooks."""

from typing import get_args

from fastapi import Response

from jurat_api.backend import Jurat
from jurat_api.router import HexId
from jurat_api.routes import webhooks as api
from jurat_api.web.auth import User, page_router, redirect
from jurat_api.web.forms import parse_form, pick
from jurat_domain.exchange.webhooks import ShownWebhook, WebhookRequest, WebhookType
from jurat_domain.pages import PageQuery
from jurat_domain.refusals import Refusal

router = page_router()

_BLANK = {"types": get_args(WebhookType)}


@router.get("/webhooks")
async def list_webhooks(jurat: Jurat, user: User, cursor: str | None = None) -> Response:
    page = await api.list_webhooks(jurat, user.key, PageQuery(cursor=cursor))
    return user.page("webhooks.html", page=page, typed=_BLANK, created=None)


@router.post("/webhooks")
async def create(jurat: Jurat, user: User) -> Response:
    # List first: a failure after creating the webhook would lose its secret.
    page = await api.list_webhooks(jurat, user.key, PageQuery())
    sent = await user.request.form()
    typed = {**pick(sent, "url", "experiment"), "types": sent.getlist("types")}
    try:
        created = await api.create_webhook(jurat, user.key, parse_form(WebhookRequest, typed))
    except Refusal as refusal:
        return user.page("webhooks.html", refusal, page=page, typed=typed, created=None)
    page.data.append(ShownWebhook.model_validate(vars(created), extra="ignore"))
    return user.page("webhooks.html", status=201, page=page, typed=_BLANK, created=created)


@router.get("/webhooks/{id}")
async def deliveries(jurat: Jurat, user: User, id: HexId, cursor: str | None = None) -> Response:
    page = await api.list_deliveries(jurat, user.key, id, PageQuery(cursor=cursor))
    return user.page("webhook.html", hook=await jurat.queries.webhook(id), page=page)


@router.post("/webhooks/{id}/delete")
async def delete(jurat: Jurat, user: User, id: HexId) -> Response:
    await api.delete_webhook(jurat, user.key, id)
    return redirect("/webhooks")
