"""Having a model write scenarios and evaluations."""

import httpx

from jurat_client.transport import Transport, validated
from jurat_domain.authoring.drafts import MAX_SECONDS, DocumentRequest, Drafted, GenerateRequest

_WRITING = httpx.Timeout(MAX_SECONDS + 90, connect=5)


class Writing(Transport):
    async def import_document(
        self,
        text: str,
        *,
        experiment: str,
        scenario: str | None = None,
        judge: str | None = None,
        default_judge: str | None = None,
        save: bool = True,
    ) -> Drafted:
        """Add the document's scenarios to the experiment or, given a scenario, its evaluations to that."""
        target = {"experiment": experiment, "judge": judge, "default_judge": default_judge, "save": save}
        request = validated(DocumentRequest, text=text, scenario=scenario, **target)
        return await self._post("/drafts/document", Drafted, request, timeout=_WRITING)

    async def generate(
        self,
        agent: str,
        *,
        experiment: str,
        count: int = 9,
        judge: str | None = None,
        default_judge: str | None = None,
        save: bool = True,
    ) -> Drafted:
        """Add test cases written from the agent's system prompt and tools."""
        target = {"experiment": experiment, "judge": judge, "default_judge": default_judge, "save": save}
        request = validated(GenerateRequest, agent=agent, count=count, **target)
        return await self._post("/drafts/agent", Drafted, request, timeout=_WRITING)
