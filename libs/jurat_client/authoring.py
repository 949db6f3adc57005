"""Adds scenarios to an experiment, and exports it."""

from collections.abc import Mapping, Sequence

import httpx

from jurat_client.transport import Transport, path_of, validated
from jurat_domain.authoring.drafts import MAX_SECONDS, DocumentRequest, Drafted, GenerateRequest
from jurat_domain.authoring.promotions import Promoted, PromoteRequest
from jurat_domain.authoring.tables import Cases, Role
from jurat_domain.experiment import ExperimentRevision

_MODEL_TIMEOUT = httpx.Timeout(MAX_SECONDS + 90, connect=5)


class Authoring(Transport):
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
        """Add the test cases of a table or of another tool's file. The extension of `name` gives the format."""
        options = {
            "name": name,
            "agent": agent,
            "judge": judge,
            "save": save,
            "column": [f"{column}={role}" for column, role in (columns or {}).items()],
            "encoding": encoding,
            "skip_assertion": list(skip_assertions),
        }
        path = path_of("experiments", experiment, "import")
        headers = {"Content-Type": "application/octet-stream"}
        return await self._send("POST", path, Drafted, options, content=content, headers=headers)

    async def import_cases(
        self, cases: Cases, *, experiment: str, agent: str | None = None, judge: str | None = None, save: bool = True
    ) -> Drafted:
        """Add test cases parsed by the caller, as is needed for a file that refers to other local files."""
        options = {"agent": agent, "judge": judge, "save": save}
        return await self._post(path_of("experiments", experiment, "cases"), Drafted, cases, query=options)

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
        """Have a model turn `text` into scenarios, or into more evaluations for `scenario`."""
        target = {"experiment": experiment, "judge": judge, "default_judge": default_judge, "save": save}
        request = validated(DocumentRequest, text=text, scenario=scenario, **target)
        return await self._post("/drafts/document", Drafted, request, timeout=_MODEL_TIMEOUT)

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
        return await self._post("/drafts/agent", Drafted, request, timeout=_MODEL_TIMEOUT)

    async def promote(
        self, run: str, *, experiment: str, evaluations: Sequence[str] = (), agent: str | None = None, save: bool = True
    ) -> Promoted:
        """Add a scenario with the run's user messages and these evaluations, or by default those that it failed."""
        request = validated(PromoteRequest, experiment=experiment, evaluations=evaluations, agent=agent, save=save)
        return await self._post(path_of("runs", run, "promote"), Promoted, request)

    async def add_agent(self, experiment: str, agent: str) -> ExperimentRevision:
        return await self._post(path_of("experiments", experiment, "agents"), ExperimentRevision, {"agent": agent})

    async def export_experiment(self, experiment: str) -> str:
        """Return the experiment as a project file's text."""
        chunks = self._download(path_of("experiments", experiment, "export"))
        return b"".join([chunk async for chunk in chunks]).decode()
