"""Files in and out: tables of test cases, project files, and results."""

from collections.abc import AsyncIterator, Mapping, Sequence

from jurat_client.transport import Transport, path_of
from jurat_domain.authoring.drafts import Drafted
from jurat_domain.authoring.tables import Cases, Role
from jurat_domain.experiment import ExperimentRevision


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
        columns: Mapping[str, Role] | None = None,
        encoding: str | None = None,
        skip_assertions: Sequence[str] = (),
    ) -> Drafted:
        """Add the test cases of a table or of another tool's file. The ending of its name says what it holds."""
        options = {
            "name": name,
            "agent": agent,
            "judge": judge,
            "save": save,
            "column": [f"{column}={role}" for column, role in (columns or {}).items()],
            "encoding": encoding,
            "skip_assertion": list(skip_assertions),
        }
        path, headers = path_of("experiments", experiment, "import"), {"Content-Type": "application/octet-stream"}
        return await self._send("POST", path, Drafted, options, content=content, headers=headers)

    async def import_cases(
        self, cases: Cases, *, experiment: str, agent: str | None = None, judge: str | None = None, save: bool = True
    ) -> Drafted:
        """Add test cases that were read here, such as those of a file that refers to other files."""
        options = {"agent": agent, "judge": judge, "save": save}
        return await self._post(path_of("experiments", experiment, "cases"), Drafted, cases, query=options)

    async def add_agent(self, experiment: str, agent: str) -> ExperimentRevision:
        return await self._post(path_of("experiments", experiment, "agents"), ExperimentRevision, {"agent": agent})

    async def export_experiment(self, experiment: str) -> str:
        """As a project file."""
        chunks = self._download(path_of("experiments", experiment, "export"))
        return b"".join([chunk async for chunk in chunks]).decode()

    def export_results(self, execution: str) -> AsyncIterator[bytes]:
        """As CSV, piece by piece."""
        return self._download(path_of("executions", execution, "export"))
