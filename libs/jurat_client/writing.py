"""Having a model write scenarios and evaluations."""

from typing import Any

import httpx

from jurat_client.transport import Transport
from jurat_domain.drafts import MAX_SECONDS, DocumentRequest, Drafted, DraftRequest, GenerateRequest
from jurat_domain.refusals import refusing_invalid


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
        return await self._draft("/drafts/document", DocumentRequest, text=text, scenario=scenario, **target)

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
        return await self._draft("/drafts/agent", GenerateRequest, agent=agent, count=count, **target)

    async def _draft(self, path: str, shape: type[DraftRequest], **fields: Any) -> Drafted:
        with refusing_invalid():
            body = shape(**fields).model_dump_json(exclude_none=True)
        return await self._send("POST", path, Drafted, content=body, timeout=httpx.Timeout(MAX_SECONDS + 90, connect=5))
