"""Takes the files of projects that the server does not see."""

from typing import Annotated

from fastapi import Body, Request
from pydantic import SkipValidation

from jurat_api.backend import Caller, Jurat
from jurat_api.router import KeyedRoute, keyed_router, validated_in_thread
from jurat_commands import bundles
from jurat_domain.bundles import Bundle, BundleReceipt
from jurat_domain.limits import MAX_BYTES

_TAR_FRAMING_BYTES = 20_000
_ARCHIVE = {
    "requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
}


class _FileRoute(KeyedRoute):
    max_bytes = MAX_BYTES + _TAR_FRAMING_BYTES


router = keyed_router("files", _FileRoute)


@router.post("/bundles")
async def store_bundle(jurat: Jurat, key: Caller, body: Annotated[Bundle, SkipValidation, Body()]) -> BundleReceipt:
    """Store a list of files, or say which of them must be sent first."""
    bundles.require_may_send(key)
    return await jurat.call(bundles.store(jurat.log, key, await validated_in_thread(Bundle, body)))


@router.post("/files", openapi_extra=_ARCHIVE)
async def store_files(jurat: Jurat, key: Caller, request: Request) -> None:
    """Store the files of an uncompressed tar archive, each of which is named by its SHA-256."""
    bundles.require_may_send(key)
    await jurat.call(bundles.store_files(jurat.log, key, await request.body()))
