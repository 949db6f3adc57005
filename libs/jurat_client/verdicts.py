"""Reading standing verdicts."""

from collections.abc import AsyncIterator

from pydantic import ValidationError

from jurat_client.transport import Transport
from jurat_domain.refusals import Refusal
from jurat_domain.staleness import StandingVerdict, VerdictQuery


class Verdicts(Transport):
    def verdicts(
        self, experiment: str | None = None, *, agent: str | None = None, default_judge: str | None = None
    ) -> AsyncIterator[StandingVerdict]:
        """By default, one for each agent selector of each experiment."""
        try:
            query = VerdictQuery(experiment=experiment, agent=agent, default_judge=default_judge)
        except ValidationError as error:
            raise Refusal.of(error.errors()) from None
        return self._pages("/verdicts", StandingVerdict, query)
