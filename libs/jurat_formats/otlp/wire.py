"""Decodes an OTLP export request, and encodes the answer, as protobuf or JSON."""

import gzip
import io
import zlib
from base64 import b64encode
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from jurat_domain.limits import MAX_BYTES
from jurat_domain.refusals import Refusal
from jurat_domain.text import parse_json, shorten
from jurat_formats.documents import check_size

PROTOBUF, JSON = "application/x-protobuf", "application/json"
_ID_FIELDS = ("traceId", "spanId", "parentSpanId", "trace_id", "span_id", "parent_span_id")


def decode_request(body: bytes, media_type: str, is_gzipped: bool) -> ExportTraceServiceRequest:
    request = ExportTraceServiceRequest()
    try:
        if is_gzipped:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BYTES + 1)
            check_size(len(body), "unpacked, the request")
        if media_type == PROTOBUF:
            request.ParseFromString(body)
        else:
            json_format.ParseDict(_with_ids_in_base64(parse_json(body)), request, ignore_unknown_fields=True)
    except (
        DecodeError,
        json_format.ParseError,
        ValueError,
        TypeError,
        AttributeError,
        OSError,
        EOFError,
        zlib.error,
    ) as error:
        raise Refusal(f"the body is not an OTLP request for traces: {shorten(str(error), 300)}") from None
    return request


def _with_ids_in_base64(request: Any) -> Any:
    """Convert the ids, which OTLP writes in hex where protobuf's JSON has Base64."""
    for resource in request.get("resourceSpans") or request.get("resource_spans") or ():
        for scope in resource.get("scopeSpans") or resource.get("scope_spans") or ():
            for span in scope.get("spans") or ():
                span.pop("links", None)
                for name in span.keys() & _ID_FIELDS:
                    span[name] = _in_base64(span[name] or "")
    return request


def _in_base64(id: str) -> str:
    try:
        return b64encode(bytes.fromhex(id)).decode()
    except ValueError:
        return id if id.endswith("=") else "AA=="  # Base64 already, or else a stand-in that is refused for its length.


def encode_response(rejected: int, causes: list[str], media_type: str) -> bytes:
    response = ExportTraceServiceResponse()
    if causes:
        response.partial_success.rejected_spans = rejected
        response.partial_success.error_message = shorten("; ".join(causes))
    return _encode(response, media_type)


def encode_failure(cause: str, media_type: str) -> bytes:
    return _encode(Status(message=cause), media_type)


def _encode(message: Message, media_type: str) -> bytes:
    if media_type == PROTOBUF:
        return bytes(message.SerializeToString())
    return str(json_format.MessageToJson(message, indent=None)).encode()
