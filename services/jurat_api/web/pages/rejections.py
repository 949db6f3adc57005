"""Lists the rejected events."""

from fastapi import Response

from jurat_api.backend import Jurat
from jurat_api.routes import inbox as api
from jurat_api.web.auth import User, page_router
from jurat_domain.pages import PageQuery

router = page_router()


@router.get("/rejections")
async def list_rejections(jurat: Jurat, user: User, cursor: str | None = None) -> Response:
    return user.page("rejections.html", page=await api.list_rejections(jurat, PageQuery(cursor=cursor)))
