"""Calls Jurat's API from Python."""

from jurat_client.asynchronous import AsyncClient
from jurat_client.synchronous import Client
from jurat_client.worker import NotTheAgentsFault
from jurat_domain import events
from jurat_domain.exchange.feed import FeedEvent
from jurat_domain.exchange.imports import ImportRequest
from jurat_domain.exchange.inbox import OfferedRun, Receipt
from jurat_domain.execution import Execution
from jurat_domain.project import ApplyRequest
from jurat_domain.record import Said, ToolCall, ToolResult, Transcript
from jurat_domain.refusals import Conflict, Forbidden, NotFound, Refusal, TooLarge, Unauthenticated, Unavailable
from jurat_domain.run import Run

__all__ = [
    "ApplyRequest",
    "AsyncClient",
    "Client",
    "Conflict",
    "Execution",
    "FeedEvent",
    "Forbidden",
    "ImportRequest",
    "NotFound",
    "NotTheAgentsFault",
    "OfferedRun",
    "Receipt",
    "Refusal",
    "Run",
    "Said",
    "TooLarge",
    "ToolCall",
    "ToolResult",
    "Transcript",
    "Unauthenticated",
    "Unavailable",
    "events",
]
