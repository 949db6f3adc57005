"""Comparing ended executions."""

from jurat_client.transport import Transport, path_of
from jurat_domain.comparing.comparison import Comparison
from jurat_domain.comparing.outcomes import Outcomes


class Comparisons(Transport):
    async def outcomes(self, execution: str) -> Outcomes:
        """All that a comparison needs of it, to be saved."""
        return await self._get(path_of("executions", execution, "outcomes"), Outcomes)

    async def compare(
        self, base: str, new: str | None = None, *, base_agent: str | None = None, new_agent: str | None = None
    ) -> Comparison:
        """Two executions or, without `new`, agents of one."""
        query = {"new": new, "base_agent": base_agent, "new_agent": new_agent}
        return await self._get(path_of("executions", base, "comparison"), Comparison, query)
