"""Takes OpenTelemetry traces, by OTLP over HTTP."""

from fastapi import Request, Response
from starlette.exceptions import HTTPException

from jurat_api.backend import Jurat
from jurat_api.problems import HEADERS
from jurat_api.router import Handler, KeyedRoute, keyed_router
from jurat_api.trace_intake import Overloaded, TraceIntake
from jurat_domain.refusals import Refusal

_PROTOBUF, _JSON = "application/x-protobuf", "application/json"


class _OtlpRoute(KeyedRoute):
    """Answers a failure as OTLP asks: with a Status, in the encoding of the request."""

    least_role = "tracer"

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def fail_as_otlp(request: Request) -> Response:
            try:
                return await handle(request)
            except Overloaded as overload:
                return _failure(request, 429, str(overload), {"Retry-After": str(overload.seconds)})
            except Refusal as refusal:
                status = 400 if refusal.status == 422 else refusal.status
                return _failure(request, status, str(refusal), HEADERS.get(status, {}))
            except HTTPException as error:
                return _failure(request, error.status_code, error.detail, {})

        return fail_as_otlp


router = keyed_router("traces", _OtlpRoute)

_CONTENT = {_PROTOBUF: {"schema": {"type": "string", "format": "binary"}}, _JSON: {"schema": {"type": "object"}}}
_RESPONSES: dict[int | str, dict[str, object]] = {
    200: {
        "description": "An ExportTraceServiceResponse. The spans that it does not reject are on disk.",
        "content": _CONTENT,
    },
    "4XX": {"description": "A Status. Send again only after a 429.", "content": _CONTENT},
    503: {"description": "A Status. Send again.", "content": _CONTENT},
}


@router.post("/traces", responses=_RESPONSES, openapi_extra={"requestBody": {"required": True, "content": _CONTENT}})
async def export_traces(jurat: Jurat, request: Request) -> Response:
    """Take an ExportTraceServiceRequest, as protobuf or JSON, plain or with gzip."""
    from jurat_formats.otlp.wire import encode_response  # Protobuf is slow to import.

    encoding = request.headers.get("content-encoding", "identity").lower()
    if _media_type(request) not in _CONTENT or encoding not in ("identity", "gzip"):
        raise HTTPException(415, f"send {_PROTOBUF} or {_JSON}, plain or with gzip")
    intake: TraceIntake = request.app.state.trace_intake
    rejected = await intake.take(jurat, request, _media_type(request), is_gzipped=encoding == "gzip")
    return Response(
        encode_response(rejected.total(), list(rejected), _media_type(request)), media_type=_media_type(request)
    )


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def _failure(request: Request, status: int, cause: str, headers: dict[str, str]) -> Response:
    from jurat_formats.otlp.wire import encode_failure

    media_type = _PROTOBUF if _media_type(request) == _PROTOBUF else _JSON
    return Response(encode_failure(cause, media_type), status, headers, media_type)
