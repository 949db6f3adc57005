"""One method for each thing that the API can do. Lists fetch page after page as they are read."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from pathlib import Path
from types import NoneType
from uuid import uuid4

from jurat_client.applying import pinned_request
from jurat_client.comparisons import Comparisons
from jurat_client.following import Following
from jurat_client.labels import Labels
from jurat_client.schedules import Schedules
from jurat_client.serving import Serving
from jurat_client.tables import Tables
from jurat_client.transport import path_of, validated
from jurat_client.verdicts import Verdicts
from jurat_client.webhooks import Webhooks
from jurat_client.writing import Writing
from jurat_domain.exchange.imports import ImportRequest, Upload
from jurat_domain.exchange.inbox import Rejection
from jurat_domain.execution import Execution, Score
from jurat_domain.experiment import ExperimentRevision
from jurat_domain.keys import Key, KeyRequest, NewKey, Role
from jurat_domain.launch import LaunchOptions, LaunchRequest
from jurat_domain.pages import ExecutionQuery, ExperimentSummary, Positions, RunQuery, ScoreQuery
from jurat_domain.project import Applied, ApplyRequest
from jurat_domain.record import Step, Transcript
from jurat_domain.redo import RedoOptions
from jurat_domain.run import Run
from jurat_domain.versions import AgentVersion


def _batches(transcripts: Iterable[Transcript]) -> Iterator[list[Transcript]]:
    batch: list[Transcript] = []
    size = 0
    for transcript in transcripts:
        size += (own := len(transcript.model_dump_json()))
        if batch and (size > 4_000_000 or len(batch) == 500):
            yield batch
            batch, size = [], own
        batch.append(transcript)
    if batch:
        yield batch


class AsyncClient(Comparisons, Following, Labels, Schedules, Serving, Tables, Verdicts, Webhooks, Writing):
    """The keywords of a launch are the fields of LaunchOptions, and those of a list the fields of its query."""

    async def apply(self, request: ApplyRequest | Path | str) -> Applied:
        """Save a request, whose paths are relative to the working folder, or the project file at this path."""
        return await self._post("/apply", Applied, await asyncio.to_thread(pinned_request, request))

    async def launch(
        self,
        /,
        experiment: str,
        options: LaunchOptions | None = None,
        *,
        idempotency_key: str | None = None,
        **settings: object,
    ) -> Execution:
        request = validated(LaunchRequest, options, experiment=experiment, **settings)
        headers = {"Idempotency-Key": idempotency_key} if idempotency_key else None
        return await self._post("/executions", Execution, request, headers=headers)

    async def execution(self, execution: str, wait: float = 0) -> Execution:
        """With `wait`, the answer comes when it has ended or after so many seconds, at most 60."""
        return await self._get(path_of("executions", execution), Execution, {"wait": wait})

    async def wait(self, execution: str) -> Execution:
        while (state := await self.execution(execution, wait=30)).status == "running":
            pass
        return state

    async def cancel(self, execution: str) -> None:
        await self._post(path_of("executions", execution, "cancel"), NoneType)

    async def rejudge(self, execution: str, /, **options: object) -> Execution:
        return await self._redo(execution, "rejudge", options)

    async def retry(self, execution: str, /, **options: object) -> Execution:
        return await self._redo(execution, "retry", options)

    async def _redo(self, execution: str, kind: str, options: dict[str, object]) -> Execution:
        return await self._post(path_of("executions", execution, kind), Execution, validated(RedoOptions, **options))

    async def delete(self, execution: str) -> None:
        await self._post(path_of("executions", execution, "delete"), NoneType)

    def executions(self, /, query: ExecutionQuery | None = None, **filters: object) -> AsyncIterator[Execution]:
        return self._pages("/executions", Execution, validated(ExecutionQuery, query, **filters))

    def slots(self, /, execution: str, query: RunQuery | None = None, **filters: object) -> AsyncIterator[Run]:
        return self._pages(path_of("executions", execution, "slots"), Run, validated(RunQuery, query, **filters))

    def scores(self, /, query: ScoreQuery | None = None, **filters: object) -> AsyncIterator[Score]:
        return self._pages("/scores", Score, validated(ScoreQuery, query, **filters))

    def runs(self, /, query: RunQuery | None = None, **filters: object) -> AsyncIterator[Run]:
        return self._pages("/runs", Run, validated(RunQuery, query, **filters))

    async def run(self, run: str) -> Run:
        return await self._get(path_of("runs", run), Run)

    def record(self, run: str) -> AsyncIterator[Step]:
        return self._pages(path_of("runs", run, "events"), Step)

    def agents(self) -> AsyncIterator[AgentVersion]:
        return self._pages("/agents", AgentVersion)

    async def agent(self, selector: str) -> AgentVersion:
        return await self._get(path_of("agents", selector), AgentVersion)

    def agent_versions(self, agent: str) -> AsyncIterator[AgentVersion]:
        return self._pages(path_of("agents", agent, "versions"), AgentVersion)

    async def label(self, selector: str, label: str) -> AgentVersion:
        return await self._post(path_of("agents", selector, "labels"), AgentVersion, {"label": label})

    def experiments(self) -> AsyncIterator[ExperimentSummary]:
        return self._pages("/experiments", ExperimentSummary)

    async def experiment(self, experiment: str) -> ExperimentRevision:
        return await self._get(path_of("experiments", experiment), ExperimentRevision)

    def rejections(self) -> AsyncIterator[Rejection]:
        return self._pages("/rejections", Rejection)

    async def import_runs(self, request: ImportRequest, transcripts: Iterable[Transcript]) -> Execution:
        """Launch an execution with a slot for each transcript."""
        path, count = path_of("imports", uuid4().hex), 0
        for batch in _batches(transcripts):
            upload = Upload(first=count, transcripts=batch, experiment=request.experiment, scenario=request.scenario)
            await self._post(f"{path}/transcripts", NoneType, upload)
            count += len(batch)
        return await self._post(path, Execution, request.model_copy(update={"runs": count}))

    async def create_key(self, name: str, role: Role) -> NewKey:
        return await self._post("/keys", NewKey, validated(KeyRequest, name=name, role=role))

    def keys(self) -> AsyncIterator[Key]:
        return self._pages("/keys", Key)

    async def revoke_key(self, key: str) -> Key:
        return await self._post(path_of("keys", key, "revoke"), Key)

    async def set_key_role(self, key: str, role: Role) -> Key:
        return await self._post(path_of("keys", key, "role"), Key, {"role": role})

    async def sign_in_link(self) -> str:
        """Signs a browser in to the web app with this key, once and within an hour."""
        return self.url + await self._post("/sign-in-links", str)

    async def catch_up(self) -> Positions:
        """Wait until reads show all that the log holds now."""
        now = goal = await self._get("/positions", Positions)
        while now.read_models < goal.log:
            await asyncio.sleep(0.02)
            now = await self._get("/positions", Positions)
        return now

    async def rebuild(self) -> Positions:
        await self._post("/rebuild", Positions)
        return await self.catch_up()
