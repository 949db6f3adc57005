"""Routes that need a key. A body is read only after that, only up to the limit, and as text that can be stored."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from fastapi.security.utils import get_authorization_scheme_param
from starlette.exceptions import HTTPException

from jurat_api.backend import caller
from jurat_api.problems import RESPONSES
from jurat_domain.limits import MAX_BYTES
from jurat_domain.refusals import Unauthenticated
from jurat_domain.text import parse_json

_TOO_LARGE = f"the request is larger than the limit of {MAX_BYTES // 1_000_000} MB"


class _Request(Request):
    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            if int(self.headers.get("content-length", 0)) > MAX_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            body = bytearray()
            async for chunk in self.stream():
                body += chunk
                if len(body) > MAX_BYTES:
                    raise HTTPException(413, _TOO_LARGE)
            self._body = bytes(body)
        return self._body

    async def json(self) -> Any:
        try:
            return parse_json(await self.body())
        except ValueError as error:
            raise HTTPException(400, f"the body is not JSON: {error}") from None


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def authenticate_first(request: Request) -> Response:
            scheme, secret = get_authorization_scheme_param(request.headers.get("authorization"))
            if scheme.lower() != "bearer" or not secret:
                raise Unauthenticated("send an API key as 'Authorization: Bearer KEY'")
            request.state.key = await request.app.state.backend.authenticate(secret)
            return await handle(_Request(request.scope, request.receive))

        return authenticate_first


def keyed_router(tag: str) -> APIRouter:
    return APIRouter(prefix="/v1", tags=[tag], route_class=_Route, dependencies=[Depends(caller)], responses=RESPONSES)
