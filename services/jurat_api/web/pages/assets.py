"""Serves the bundled static files."""

from fastapi import APIRouter, Response

from jurat_api.web.rendering import bundle

router = APIRouter(include_in_schema=False)

_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


@router.get("/static/{version}.{kind}")
async def asset(version: str, kind: str) -> Response:
    if kind not in _TYPES:
        return Response(status_code=404)
    text, name = bundle(kind)
    # During an upgrade, a page may ask for another release's bundle. Do not cache ours under that name.
    caching = "max-age=31536000, immutable" if name == f"{version}.{kind}" else "no-store"
    return Response(text, media_type=_TYPES[kind], headers={"Cache-Control": caching})
