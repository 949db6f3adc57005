"""Groups an experiment's failed runs into kinds."""

import httpx

from jurat_client.transport import Transport, path_of, validated
from jurat_domain.failures.naming import MAX_SECONDS
from jurat_domain.failures.report import FailureQuery, Failures, NamingRequest

_NAMING_TIMEOUT = httpx.Timeout(MAX_SECONDS + 90, connect=5)


class FailureKinds(Transport):
    async def failures(self, experiment: str, /, **query: object) -> Failures:
        """Group failures, using the names that are remembered. It calls no model. Takes FailureQuery's fields."""
        filters = validated(FailureQuery, **query).model_dump(mode="json", exclude_defaults=True)
        return await self._get(path_of("experiments", experiment, "failures"), Failures, filters)

    async def name_failures(self, experiment: str, /, **request: object) -> Failures:
        """Have a model sort the judge's new reasons into kinds, then group. Takes NamingRequest's fields."""
        path = path_of("experiments", experiment, "failures", "names")
        return await self._post(path, Failures, validated(NamingRequest, **request), timeout=_NAMING_TIMEOUT)
