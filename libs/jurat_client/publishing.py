"""Publishes events. Retries are safe, as the server deduplicates by source and id."""

from collections.abc import Sequence
from datetime import UTC, datetime
from uuid import uuid4

from pydantic_core import to_json

from jurat_client.transport import Transport, with_retries
from jurat_domain.exchange.inbox import Receipt
from jurat_domain.refusals import Refusal

SOURCE = "jurat-client"


class Publishing(Transport):
    """Pass your own `id`, such as a trace id, to deduplicate across restarts."""

    async def publish_event(self, event: object) -> Receipt:
        """Publish a whole CloudEvent."""
        try:
            content = to_json(event, exclude_none=True)
        except ValueError as error:
            raise Refusal(f"the event cannot be written as JSON: {error}") from None
        return await with_retries(lambda: self._send("POST", "/events", Receipt, content=content), self.patience)

    async def publish_run(
        self,
        transcript: object,
        *,
        experiment: str,
        scenario: str,
        agent: str,
        revision: str | None = None,
        prompt: str | None = None,
        id: str | None = None,
        source: str = SOURCE,
    ) -> Receipt:
        """Have a run that was made elsewhere judged, as an execution of one slot."""
        place = {"experiment": experiment, "scenario": scenario, "agent": agent, "revision": revision}
        return await self._publish("RunCompleted", id, source, transcript=transcript, prompt=prompt, **place)

    async def complete_run(
        self, run_id: str, transcript: object, *, id: str | None = None, source: str = SOURCE
    ) -> Receipt:
        """End a run from `take` with its answer or transcript."""
        return await self._publish(
            "RunCompleted", id or f"{run_id}.completed", source, run_id=run_id, transcript=transcript
        )

    async def fail_run(
        self,
        run_id: str,
        message: str,
        *,
        fault: str = "agent",
        transcript: object = None,
        id: str | None = None,
        source: str = SOURCE,
    ) -> Receipt:
        """Fail a run from `take`. A `fault` such as "infrastructure" or "provider" leaves it unjudged."""
        failure = {"run_id": run_id, "message": message, "fault": fault, "transcript": transcript}
        return await self._publish("RunFailed", id or f"{run_id}.failed", source, **failure)

    async def publish_deployment(
        self, agent: str, revision: str, *, label: str | None = None, id: str | None = None, source: str = SOURCE
    ) -> Receipt:
        return await self._publish("AgentDeployed", id, source, agent=agent, revision=revision, label=label)

    async def request_execution(
        self,
        experiment: str,
        *,
        agents: Sequence[str] = (),
        tags: Sequence[str] = (),
        id: str | None = None,
        source: str = SOURCE,
    ) -> Receipt:
        return await self._publish("ExecutionRequested", id, source, experiment=experiment, agents=agents, tags=tags)

    async def _publish(self, name: str, id: str | None, source: str, /, **data: object) -> Receipt:
        head = {"specversion": "1.0", "type": f"jurat.{name}.v1", "source": source, "id": id or uuid4().hex}
        given = {field: value for field, value in data.items() if value is not None}
        return await self.publish_event(head | {"time": datetime.now(UTC), "data": given})
