"""Defines AsyncClient. List methods fetch pages as you iterate."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from functools import partial
from math import inf
from types import NoneType
from uuid import uuid4

from jurat_client.applying import Applying
from jurat_client.authoring import Authoring
from jurat_client.comparisons import Comparisons
from jurat_client.failures import FailureKinds
from jurat_client.transport import path_of, validated, with_retries
from jurat_client.webhooks import Webhooks
from jurat_client.worker import Worker
from jurat_domain.exchange.feed import FeedEvent, FeedPage
from jurat_domain.exchange.imports import ImportRequest, Upload
from jurat_domain.exchange.inbox import Rejection
from jurat_domain.execution import Execution, Score
from jurat_domain.experiment import ExperimentRevision
from jurat_domain.judging.calibration import LabelledRun
from jurat_domain.judging.review import Agreement, FailingEvaluation, LabelRequest, ResultQuery, RunResult
from jurat_domain.keys import Key, KeyRequest, NewKey, Role
from jurat_domain.launch import LaunchOptions, LaunchRequest
from jurat_domain.limits import MAX_PAGE
from jurat_domain.monitoring.pooling import Rates
from jurat_domain.pages import ExecutionQuery, ExperimentSummary, Positions, RunQuery, ScoreQuery
from jurat_domain.record import Step, Transcript
from jurat_domain.redo import RedoOptions
from jurat_domain.result_rows import ResultRow
from jurat_domain.run import PlacedResult, Run
from jurat_domain.schedules import Firing, Schedule, ShownSchedule
from jurat_domain.staleness import StandingVerdict, VerdictQuery
from jurat_domain.tag_results import TagBreakdown
from jurat_domain.versions import AgentVersion


def _batches(transcripts: Iterable[Transcript]) -> Iterator[list[Transcript]]:
    batch: list[Transcript] = []
    size = 0
    for transcript in transcripts:
        length = len(transcript.model_dump_json())
        if batch and (size + length > 4_000_000 or len(batch) == 500):
            yield batch
            batch, size = [], 0
        batch.append(transcript)
        size += length
    if batch:
        yield batch


class AsyncClient(Applying, Authoring, Comparisons, FailureKinds, Webhooks, Worker):
    """Calls the API. `**settings` are fields of LaunchOptions, and `**filters` are fields of `query`."""

    def projects(self) -> AsyncIterator[str]:
        return self._pages("/projects", str)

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
        """Get an execution, after waiting up to `wait` seconds (at most 60) for it to end."""
        return await self._get(path_of("executions", execution), Execution, {"wait": wait})

    async def wait(self, execution: str) -> Execution:
        while (state := await self.execution(execution, wait=30)).status == "running":
            pass
        return state

    async def cancel(self, execution: str) -> None:
        await self._post(path_of("executions", execution, "cancel"), NoneType)

    async def rejudge(self, execution: str, /, **options: object) -> Execution:
        request = validated(RedoOptions, **options)
        return await self._post(path_of("executions", execution, "rejudge"), Execution, request)

    async def retry(self, execution: str, /, **options: object) -> Execution:
        request = validated(RedoOptions, **options)
        return await self._post(path_of("executions", execution, "retry"), Execution, request)

    async def delete(self, execution: str) -> None:
        """Delete an ended execution, and wait until its text is erased."""
        while (await self._request("POST", path_of("executions", execution, "delete"))).status_code == 202:
            logging.getLogger("jurat").warning("%s is deleted. Its text is still being erased.", execution)

    def executions(self, /, query: ExecutionQuery | None = None, **filters: object) -> AsyncIterator[Execution]:
        return self._pages("/executions", Execution, validated(ExecutionQuery, query, **filters))

    def slots(self, /, execution: str, query: RunQuery | None = None, **filters: object) -> AsyncIterator[Run]:
        return self._pages(path_of("executions", execution, "slots"), Run, validated(RunQuery, query, **filters))

    def rows(self, execution: str) -> AsyncIterator[ResultRow]:
        """List a flat row for each evaluation result, with the prompt and the answer, as the CSV export has them."""
        return self._pages(path_of("executions", execution, "rows"), ResultRow)

    async def tags(self, execution: str, limit: int | None = None) -> TagBreakdown:
        """Get an execution's results for each tag, the worst first."""
        return await self._get(path_of("executions", execution, "tags"), TagBreakdown, {"limit": limit})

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

    async def unlabel(self, agent: str, label: str) -> AgentVersion:
        return await self._send("DELETE", path_of("agents", agent, "labels", label), AgentVersion)

    def experiments(self) -> AsyncIterator[ExperimentSummary]:
        return self._pages("/experiments", ExperimentSummary)

    async def experiment(self, experiment: str) -> ExperimentRevision:
        return await self._get(path_of("experiments", experiment), ExperimentRevision)

    def verdicts(
        self, experiment: str | None = None, *, agent: str | None = None, default_judge: str | None = None
    ) -> AsyncIterator[StandingVerdict]:
        """List standing verdicts: by default, one for each agent selector of each experiment."""
        query = validated(VerdictQuery, experiment=experiment, agent=agent, default_judge=default_judge)
        return self._pages("/verdicts", StandingVerdict, query)

    async def rates(self, experiment: str, agent: str) -> Rates:
        """Get the pass rate of an agent's published runs over the window."""
        return await self._get(path_of("experiments", experiment, "rates"), Rates, {"agent": agent})

    def export_results(self, execution: str) -> AsyncIterator[bytes]:
        """Stream the results as CSV."""
        return self._download(path_of("executions", execution, "export"))

    def rejections(self) -> AsyncIterator[Rejection]:
        return self._pages("/rejections", Rejection)

    async def import_runs(self, request: ImportRequest, transcripts: Iterable[Transcript]) -> Execution:
        """Upload the transcripts, and have them judged as one execution."""
        path = path_of("imports", uuid4().hex)
        count = 0
        for batch in _batches(transcripts):
            upload = Upload(first=count, transcripts=batch, experiment=request.experiment, scenario=request.scenario)
            await self._post(f"{path}/transcripts", NoneType, upload)
            count += len(batch)
        return await self._post(path, Execution, request.model_copy(update={"runs": count}))

    async def create_key(self, name: str, role: Role, *, project: str | None = None) -> NewKey:
        """Make a key, limited to `project` if that is given."""
        return await self._post("/keys", NewKey, validated(KeyRequest, name=name, role=role, project=project))

    def keys(self) -> AsyncIterator[Key]:
        return self._pages("/keys", Key)

    async def revoke_key(self, key: str) -> Key:
        return await self._post(path_of("keys", key, "revoke"), Key)

    async def set_key_role(self, key: str, role: Role) -> Key:
        return await self._post(path_of("keys", key, "role"), Key, {"role": role})

    async def sign_in_link(self) -> str:
        """Make a link that signs a browser in to the web app with this key, once and within an hour."""
        return self.url + await self._post("/sign-in-links", str)

    async def catch_up(self) -> Positions:
        """Wait until the read models reach the log's current end."""
        now = goal = await self._get("/positions", Positions)
        while now.read_models < goal.log:
            await asyncio.sleep(0.02)
            now = await self._get("/positions", Positions)
        return now

    async def rebuild(self) -> Positions:
        await self._post("/rebuild", Positions)
        return await self.catch_up()

    async def cursor(self) -> str:
        """Get the log's end. Call this before an action, to `follow` every event that the action causes."""
        page = await self._get("/events", FeedPage, {"cursor": "now", "limit": 1})
        return str(int(page.data[0].cursor) - 1) if page.data else page.next_cursor

    async def follow(
        self, types: Sequence[str] = (), cursor: str | None = None, *, execution: str | None = None
    ) -> AsyncIterator[FeedEvent]:
        """Yield each event after `cursor`, or else from now on. After the first page, retry through any outage."""
        query = {"type": types, "limit": MAX_PAGE, "execution": execution or None}
        page = await self._get("/events", FeedPage, query | {"cursor": "now" if cursor is None else cursor})
        while True:
            for event in page.data:
                yield event
            query |= {"cursor": page.next_cursor, "wait": 20}
            page = await with_retries(partial(self._get, "/events", FeedPage, query), inf)

    async def save_schedule(self, schedule: Schedule) -> ShownSchedule:
        """Save a schedule, which then runs under this client's key."""
        return await self._post("/schedules", ShownSchedule, schedule)

    def schedules(self) -> AsyncIterator[ShownSchedule]:
        return self._pages("/schedules", ShownSchedule)

    async def schedule(self, schedule: str) -> ShownSchedule:
        return await self._get(path_of("schedules", schedule), ShownSchedule)

    async def pause_schedule(self, schedule: str) -> ShownSchedule:
        return await self._post(path_of("schedules", schedule, "pause"), ShownSchedule)

    async def resume_schedule(self, schedule: str) -> ShownSchedule:
        return await self._post(path_of("schedules", schedule, "resume"), ShownSchedule)

    async def run_schedule(self, schedule: str) -> Firing:
        return await self._post(path_of("schedules", schedule, "run"), Firing)

    async def delete_schedule(self, schedule: str) -> ShownSchedule:
        return await self._send("DELETE", path_of("schedules", schedule), ShownSchedule)

    def firings(self, schedule: str) -> AsyncIterator[Firing]:
        """List a schedule's firings, newest first."""
        return self._pages(path_of("schedules", schedule, "history"), Firing)

    async def set_label(self, run: str, evaluation: str, *, right: bool, note: str | None = None) -> PlacedResult:
        """Mark an evaluation's result as right or wrong, replacing any earlier label. No verdict changes."""
        body = validated(LabelRequest, right=right, note=note).model_dump_json()
        return await self._send("PUT", _label_path(run, evaluation), PlacedResult, content=body)

    async def clear_label(self, run: str, evaluation: str) -> PlacedResult:
        return await self._send("DELETE", _label_path(run, evaluation), PlacedResult)

    def agreement(self, experiment: str) -> AsyncIterator[Agreement]:
        """List the evaluations that have labels, the most often wrong first."""
        return self._pages(path_of("experiments", experiment, "agreement"), Agreement)

    def failing_evaluations(self, experiment: str) -> AsyncIterator[FailingEvaluation]:
        """List the evaluations that fail, the most failures first."""
        return self._pages(path_of("experiments", experiment, "failing-evaluations"), FailingEvaluation)

    def results_to_review(self, experiment: str, query: ResultQuery | None = None) -> AsyncIterator[RunResult]:
        """List the results that failed, had a split vote or have a label, newest first."""
        return self._pages(path_of("experiments", experiment, "review"), RunResult, query)

    def labelled_runs(self, experiment: str) -> AsyncIterator[LabelledRun]:
        """List the labels as rows of a calibration file."""
        return self._pages(path_of("experiments", experiment, "labelled-runs"), LabelledRun)


def _label_path(run: str, evaluation: str) -> str:
    return path_of("runs", run, "evaluations", evaluation, "label")
