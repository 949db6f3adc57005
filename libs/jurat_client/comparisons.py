"""Compares ended executions, and re-runs their suspects: the scenarios that seem to have regressed."""

from jurat_client.transport import Transport, path_of, validated
from jurat_domain.comparing.comparison import Comparison
from jurat_domain.comparing.outcomes import Outcomes
from jurat_domain.confirming import ConfirmRequest
from jurat_domain.execution import Execution
from jurat_domain.pages import Page


class Comparisons(Transport):
    async def outcomes(self, execution: str) -> Outcomes:
        """Get an execution's outcomes, to save as a baseline."""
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
        """Compare `new` with `base`, or else the agents within `base`. With `confirm`, first re-run the suspects."""
        agents = {"base_agent": base_agent, "new_agent": new_agent}
        if confirm:
            await self.confirm(new or base, base=base if new else None, **agents)
            while running := await self.confirming(new or base):
                await self._get(path_of("executions", running.id), Execution, {"wait": 30})
        return await self._get(path_of("executions", base, "comparison"), Comparison, {"new": new, **agents})

    async def confirm(self, execution: str, /, **request: object) -> Execution | None:
        """Start re-running the suspects, and return the first round, if any. Takes ConfirmRequest's fields."""
        # Dump here: `_post` would drop a baseline's null fields, which are required.
        body = validated(ConfirmRequest, **request).model_dump(mode="json")
        model: type[Execution] = Execution | None  # type: ignore[assignment]
        return await self._post(path_of("executions", execution, "confirm"), model, body)

    async def confirming(self, execution: str) -> Execution | None:
        """Get the round of re-runs under way for this execution, if any."""
        rounds = await self._get("/executions", Page[Execution], {"confirms": execution, "limit": 1})
        return next((each for each in rounds.data if each.status == "running"), None)
