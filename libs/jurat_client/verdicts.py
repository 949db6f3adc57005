"""Reading standing verdicts."""

from collections.abc import AsyncIterator

from jurat_client.transport import Transport, validated
from jurat_domain.staleness import StandingVerdict, VerdictQuery


class Verdicts(Transport):
    def verdicts(
        self, experiment: str | None = None, *, agent: str | None = None, default_judge: str | None = None
    ) -> AsyncIterator[StandingVerdict]:
        """By default, one for each agent selector of each experiment."""
        query = validated(VerdictQuery, experiment=experiment, agent=agent, default_judge=default_judge)
        return self._pages("/verdicts", StandingVerdict, query)
