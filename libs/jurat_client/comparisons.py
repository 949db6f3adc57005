"""Compares ended executions, and confirms what seems broken."""

from jurat_client.transport import Transport, path_of, validated
from jurat_domain.comparing.comparison import Comparison
from jurat_domain.comparing.outcomes import Outcomes
from jurat_domain.confirming import ConfirmRequest
from jurat_domain.execution import Execution
from jurat_domain.pages import Page


class Comparisons(Transport):
    async def outcomes(self, execution: str) -> Outcomes:
        """Get all that a comparison needs of an execution, to save as a baseline."""
        return await self._get(path_of("executions", execution, "outcomes"), Outcomes)

    async def compare(
        self,
        base: str,
        new: str | None = None,
        *,
        base_agent: str | None = None,
        new_agent: str | None = None,
        confirm: bool = False,
    ) -> Comparison:
        """Compare two executions or, without `new`, agents of one. With `confirm`, first run the suspects again."""
        agents = {"base_agent": base_agent, "new_agent": new_agent}
        if confirm:
            await self.confirm(new or base, base=base if new else None, **agents)
            while running := await self.confirming(new or base):
                await self._get(path_of("executions", running.id), Execution, {"wait": 30})
        return await self._get(path_of("executions", base, "comparison"), Comparison, {"new": new, **agents})

    async def confirm(self, execution: str, /, **request: object) -> Execution | None:
        """Start to confirm an execution's suspects, and return the first round, if any. See ConfirmRequest."""
        # A baseline has fields that are required and null.
        body = validated(ConfirmRequest, **request).model_dump(mode="json")
        model: type[Execution] = Execution | None  # type: ignore[assignment]
        return await self._post(path_of("executions", execution, "confirm"), model, body)

    async def confirming(self, execution: str) -> Execution | None:
        """Get the execution's running round of confirming runs, if any."""
        rounds = await self._get("/executions", Page[Execution], {"confirms": execution, "limit": 1})
        return next((each for each in rounds.data if each.status == "running"), None)
