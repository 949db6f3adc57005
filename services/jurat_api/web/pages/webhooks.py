from typing import Annotated, get_args

from fastapi import Form, Response

from jurat_api.backend import Jurat
from jurat_api.routes import webhooks as api
from jurat_api.web.filled import filled
from jurat_api.web.visit import Visit, page_router, see
from jurat_domain.exchange.webhooks import WebhookRequest, WebhookType
from jurat_domain.pages import PageQuery
from jurat_domain.refusals import Refusal

router = page_router()

_BLANK = {"types": get_args(WebhookType)}


@router.get("/webhooks")
async def list_webhooks(jurat: Jurat, visit: Visit, cursor: str | None = None) -> Response:
    page = await api.list_webhooks(jurat, visit.key, PageQuery(cursor=cursor))
    return visit.page("webhooks.html", page=page, typed=_BLANK, made=None)


@router.post("/webhooks")
async def create(
    jurat: Jurat,
    visit: Visit,
    types: Annotated[list[str], Form(default_factory=list)],
    url: Annotated[str, Form()] = "",
    experiment: Annotated[str, Form()] = "",
) -> Response:
    # Read first: once the secret is made, nothing may keep it from being shown.
    page = await api.list_webhooks(jurat, visit.key, PageQuery())
    typed = {"url": url, "experiment": experiment, "types": types}
    try:
        made = await api.create_webhook(jurat, visit.key, filled(WebhookRequest, typed))
    except Refusal as refusal:
        return visit.page("webhooks.html", refusal, page=page, typed=typed, made=None)
    page.data.append(made)
    return visit.page("webhooks.html", status=201, page=page, typed=_BLANK, made=made)


@router.get("/webhooks/{id}")
async def deliveries(jurat: Jurat, visit: Visit, id: api.WebhookId, cursor: str | None = None) -> Response:
    page = await api.list_deliveries(jurat, visit.key, id, PageQuery(cursor=cursor))
    return visit.page("webhook.html", id=id, page=page)


@router.post("/webhooks/{id}/delete")
async def delete(jurat: Jurat, visit: Visit, id: api.WebhookId) -> Response:
    await api.delete_webhook(jurat, visit.key, id)
    return see("/webhooks")
