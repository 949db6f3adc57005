"""Files in and out: tables of test cases, project files, and results."""

from collections.abc import AsyncIterator

import httpx
from pydantic import ValidationError

from jurat_client.transport import Transport, path_of
from jurat_domain.drafts import Drafted
from jurat_domain.experiment import ExperimentRevision
from jurat_domain.refusals import Problem, Refusal, Unavailable


class Tables(Transport):
    async def import_table(
        self,
        name: str,
        content: bytes,
        *,
        experiment: str,
        agent: str | None = None,
        judge: str | None = None,
        save: bool = True,
    ) -> Drafted:
        """Add the test cases of a table or of another tool's file. The ending of its name says what it holds."""
        options = {"name": name, "agent": agent, "judge": judge, "save": save}
        return await self._send(
            "POST",
            path_of("experiments", experiment, "import"),
            Drafted,
            content=content,
            params={option: value for option, value in options.items() if value is not None},
            headers={"Content-Type": "application/octet-stream"},
        )

    async def add_agent(self, experiment: str, agent: str) -> ExperimentRevision:
        return await self._post(path_of("experiments", experiment, "agents"), ExperimentRevision, {"agent": agent})

    async def export_experiment(self, experiment: str) -> str:
        """As a project file."""
        return b"".join([chunk async for chunk in self._download("experiments", experiment, "export")]).decode()

    def export_results(self, execution: str) -> AsyncIterator[bytes]:
        """As CSV, piece by piece."""
        return self._download("executions", execution, "export")

    async def _download(self, *path: str) -> AsyncIterator[bytes]:
        try:
            async with self._http.stream("GET", path_of(*path)) as response:
                if not response.is_success:
                    raise Problem.model_validate_json(await response.aread(), extra="ignore").refusal()
                async for chunk in response.aiter_bytes():
                    yield chunk
        except httpx.TransportError as error:
            raise Unavailable(f"the export from {self.url} is not whole: {error or type(error).__name__}") from None
        except ValidationError:
            kind = Unavailable if response.is_server_error else Refusal
            raise kind(f"{self.url} does not answer as Jurat does: HTTP {response.status_code}") from None
