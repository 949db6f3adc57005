"""Sends and retries one webhook's messages. The log holds each attempt, and when the next is due."""

from datetime import timedelta

from pydantic_core import to_json

from jurat_bus import subjects
from jurat_bus.deliveries import RetryLater
from jurat_bus.log import Log, Stored, now
from jurat_domain.events import DeliveryAttempted, ExecutionCompared, ExecutionFinished, VerdictStood, VersionRegressed
from jurat_domain.exchange.webhooks import Delivery, Webhook, WebhookType
from jurat_notifier.endpoint import Endpoint


class WebhookSender:
    def __init__(self, log: Log, webhook: Webhook, endpoint: Endpoint, retry_delays: list[float]) -> None:
        self._log, self._webhook, self._endpoint, self._retry_delays = log, webhook, endpoint, retry_delays

    async def handle(self, stored: Stored, _is_redelivery: bool) -> None:
        """Send the event's message if an attempt is due. Raise RetryLater if a further attempt is scheduled."""
        type_: WebhookType
        match event := stored.event:
            case ExecutionFinished(confirms=None) if event.published != "trace":
                type_ = "execution.finished"
            case ExecutionCompared():
                type_ = "execution.compared"
            case VerdictStood() if event.verdict != event.previous_verdict:
                type_ = "verdict.changed"
            case VersionRegressed():
                type_ = "version.regressed"
            case _:
                return
        if self._webhook.experiment not in (None, event.experiment):
            return
        message_id = f"msg_{self._webhook.id}_{stored.id}"
        tried = await self._log.last(subjects.delivery(self._webhook.id, message_id, "*"), DeliveryAttempted)
        last = tried.delivery if tried else None
        if last is None or (last.next_attempt_at and last.next_attempt_at <= now()):
            last = await self._attempt(message_id, type_, event, last.attempt + 1 if last else 1)
            await self._log.append(DeliveryAttempted(at=now(), delivery=last))
        if last.next_attempt_at:
            raise RetryLater(max(0, (last.next_attempt_at - now()).total_seconds()))

    async def _attempt(
        self,
        message_id: str,
        type_: WebhookType,
        event: ExecutionFinished | ExecutionCompared | VerdictStood | VersionRegressed,
        attempt: int,
    ) -> Delivery:
        message = {"type": type_, "timestamp": event.at, "project": self._log.project, "data": event}
        at, body = now(), to_json(message).decode()
        status, cause = await self._endpoint.post(message_id, at, body)
        delivery = Delivery(
            webhook=self._webhook.id,
            message_id=message_id,
            type=type_,
            execution=event.execution,
            attempt=attempt,
            at=at,
            outcome="given_up" if cause else "delivered",
            status=status,
            cause=cause,
            next_attempt_at=None,
        )
        if cause and attempt <= len(self._retry_delays):
            delivery.outcome = "retrying"
            delivery.next_attempt_at = now() + timedelta(seconds=self._retry_delays[attempt - 1])
        return delivery
