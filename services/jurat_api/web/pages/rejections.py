from fastapi import Response

from jurat_api.backend import Jurat
from jurat_api.web.visit import Visit, page_router
from jurat_domain.pages import PageQuery

router = page_router()


@router.get("/rejections")
async def list_rejections(jurat: Jurat, visit: Visit, cursor: str | None = None) -> Response:
    return visit.page("rejections.html", page=await jurat.queries.rejections(PageQuery(cursor=cursor)))
