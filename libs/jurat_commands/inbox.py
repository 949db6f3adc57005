"""Acts on events that other systems publish, on the bus or over HTTP.

Execution ids derive from the event's source and id, and the receipt is logged last. So handling an event
again finishes any work left over, and repeats nothing.
"""

import asyncio
import hashlib
from dataclasses import dataclass
from secrets import token_hex
from typing import Any, Self

from pydantic import TypeAdapter

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_commands import agents, external, imports, launches
from jurat_commands.masking import mask_ending
from jurat_domain.base import Model, ProjectId, digest
from jurat_domain.endings import ending_of
from jurat_domain.events import EventAccepted, EventRejected, RejectionRepeated, RunEnded, RunFailed
from jurat_domain.exchange.imports import ImportRequest
from jurat_domain.exchange.inbox import InboxEvent, Receipt, Rejection, RunCompletedData, RunFailedData
from jurat_domain.keys import Key, Role
from jurat_domain.launch import LaunchRequest
from jurat_domain.limits import MAX_REPETITIONS
from jurat_domain.plan import run_id
from jurat_domain.record import Transcript, with_prompt
from jurat_domain.refusals import Conflict, Forbidden, Refusal, Unavailable, faults_under, refusing_invalid
from jurat_domain.secrets import Secrets
from jurat_domain.text import parse_json, shorten
from jurat_formats.env_secrets import env_secrets
from jurat_formats.transcripts import read_output, read_runs, read_transcript

RunData = RunCompletedData | RunFailedData
_EVENT: TypeAdapter[InboxEvent] = TypeAdapter(InboxEvent, config={"defer_build": True})


class _Addressed(Model, extra="ignore"):
    """Read before the rest of an event, so that a rejection is listed in the event's project."""

    project: ProjectId | None = None


@dataclass(frozen=True)
class Sender:
    key: Key
    project: str | None = None
    """The project of the request or the subject, for an event that names none."""
    agent: str | None = None
    """Set for an external agent's login, which may only end that agent's runs."""

    @classmethod
    def of_subject(cls, subject: str) -> Self:
        """Tell a login from the inbox subject that it may send to. A publisher may send every type of event."""
        project, plain = subjects.split_project(subject)
        name = subjects.last_id(plain)
        role: Role = "deployer" if plain == subjects.deployer_inbox(name) else "admin"
        key = Key.model_construct(id="inbox", name=name, role=role, project=project)
        return cls(key, project, name if plain == subjects.agent_inbox(name) else None)


class Inbox:
    def __init__(self, log: Log, secrets: Secrets, default_judge: str | None) -> None:
        self._log, self._secrets, self._default_judge = log, secrets, default_judge
        self._order = asyncio.Lock()

    async def receive(self, body: bytes, sender: Sender, sequence: int | None = None) -> Receipt:
        """Act on an event, or log its rejection and raise Refusal. `sequence` is its place in the bus's inbox."""
        log, fields = self._log.of(sender.key.choose_project(sender.project)), None
        try:
            try:
                fields = parse_json(body)
            except ValueError as error:
                raise Refusal(f"the event is not JSON: {error}") from None
            with refusing_invalid():
                if named := _Addressed.model_validate(fields if isinstance(fields, dict) else {}).project:
                    log = log.of(sender.key.choose_project(named))
                event = _EVENT.validate_python(fields)
            if event.type == "jurat.AgentDeployed.v1":
                sender.key.require("deployer", "report a deployment")
            else:
                sender.key.require("editor", "publish this event")
            # Handle deployments and launches in order. Run results wait for those, then proceed concurrently.
            async with self._order:
                if not isinstance(event.data, RunData):
                    return await self._accept(log, event, sender)
            return await self._accept(log, event, sender)
        except Unavailable:
            raise
        except Refusal as refusal:
            await self._reject(log, body, fields, sender, refusal, str(sequence or token_hex(8)))
            raise

    async def _accept(self, log: Log, event: InboxEvent, sender: Sender) -> Receipt:
        key = digest(event.source, event.id)
        named = event.data.model_dump(include={"experiment", "scenario", "agent"}, exclude_none=True)
        about = ", ".join(f"the {field} '{name}'" for field, name in named.items()) or None
        accepted = await log.last(subjects.receipt(key, "accepted"), EventAccepted)
        if accepted is None:
            try:
                effects = await self._act(log, event, sender)
            except Unavailable:
                raise
            except Refusal as refusal:
                raise Refusal(*refusal.faults).under("data") from None
            accepted = EventAccepted(at=now(), digest=key, source=event.source, id=event.id, about=about, **effects)
            await log.append(accepted)
        elif accepted.about not in (None, about):
            raise Conflict.at(["id"], f"this source has used it for {accepted.about}")
        return Receipt.model_validate(vars(accepted), extra="ignore")

    async def _act(self, log: Log, event: InboxEvent, sender: Sender) -> dict[str, Any]:
        data = event.data
        execution = launches.execution_id("inbox", event.source, event.id, project=log.project)
        if isinstance(data, RunData) and data.run_id:
            await self._end_offered(log, data.run_id, data, sender, execution)
            return {"run_id": data.run_id}
        if sender.agent:
            raise Forbidden("an external agent's login may only end the runs that were queued for it")
        match event.type:
            case "jurat.RunCompleted.v1":
                await self._judge_recorded(log, event.data, sender.key, execution)
                return {"execution": execution, "run_id": run_id(execution, 0)}
            case "jurat.AgentDeployed.v1":
                deployed = event.data
                version = await agents.deploy(log, deployed.agent, deployed.revision, deployed.label, event.time)
                return {"agent_version": version.version}
            case "jurat.ExecutionRequested.v1":
                request = LaunchRequest(**vars(event.data), default_judge=self._default_judge)
                return {"execution": (await launches.launch(log, sender.key, request, execution)).id}
        raise AssertionError(event.type)

    async def _end_offered(self, log: Log, run: str, data: RunData, sender: Sender, event_key: str) -> None:
        plan, slot, queued = await external.offered(log, run)
        if sender.agent not in (None, slot.agent.id):
            raise Forbidden.at(["run_id"], "is the run of another agent")
        try:
            with faults_under("transcript"):
                given = data.transcript
                reported = read_output(given) if isinstance(given, str) else read_transcript(given)
        except Refusal:
            if not isinstance(data, RunFailedData):
                raise
            reported = Transcript()  # A failed run's transcript may be missing or invalid.
        reported.record = with_prompt(queued.prompt, reported.record, plan.experiment.context)
        began, _ = await external.deadline_of(log, queued)
        ending = ending_of(run, reported, slot.scenario.budget, now())
        ending.seconds = (now() - (began or queued.at)).total_seconds()
        ending.published_as = event_key
        if isinstance(data, RunFailedData):
            failure = {"status": "failed" if data.fault == "agent" else "error", "message": data.message}
            ending = RunFailed.model_validate(vars(ending) | failure)
        if not await log.append(await mask_ending(ending, self._all_secrets(), slot.scenario)):
            winner = await log.last(subjects.of(ending), RunEnded, records=False)
            if winner and winner.published_as != event_key:
                raise Refusal.at(["run_id"], f"the run has ended already, as {getattr(winner, 'status', 'completed')}")

    async def _judge_recorded(self, log: Log, data: RunCompletedData, key: Key, execution: str) -> None:
        """Launch an execution with a slot for each run of the transcript."""
        with faults_under("transcript"):
            runs = read_runs(data.transcript)
        if len(runs) > MAX_REPETITIONS:
            raise Refusal.at(["transcript"], f"holds more than the limit of {MAX_REPETITIONS:,} runs")
        place = data.model_dump(include={"experiment", "scenario", "agent", "revision"})
        request = ImportRequest(**place, runs=len(runs), default_judge=self._default_judge)
        plan = await imports.prepare(log, request, "event")
        scenario = plan.slot(0).scenario
        secrets = self._all_secrets()
        await launches.start(log, key, plan, execution)
        for slot, reported in enumerate(runs):
            if not reported.has_prompt:
                reported.record = with_prompt(data.prompt or scenario.prompt, reported.record)
            ending = ending_of(run_id(execution, slot), reported, scenario.budget, now())
            await log.append(await mask_ending(ending, secrets, scenario))

    async def _reject(
        self, log: Log, body: bytes, fields: object, sender: Sender, refusal: Refusal, message: str
    ) -> None:
        """Record a rejection, once for each source, id and cause, and after that a repeat. The event is not stored."""
        source, id_, type_ = (self._redacted_field(fields, name) for name in ("source", "id", "type"))
        cause = self._redact("; ".join(map(str, refusal.faults)))
        key = digest(source, id_, cause) if source and id_ else hashlib.sha256(body).hexdigest()
        rejected = EventRejected(
            at=now(),
            digest=key,
            sender=sender.key.name,
            source=source,
            id=id_,
            type=type_,
            cause=cause,
            message=message,
        )
        if await log.append(rejected):
            return
        first = await log.last(subjects.of(rejected), EventRejected)
        if first and first.message != message:
            await log.append(RejectionRepeated(at=now(), digest=key, message=message))

    def _redacted_field(self, fields: object, name: str) -> str | None:
        value = fields.get(name) if isinstance(fields, dict) else None
        return self._redact(value) if isinstance(value, str) else None

    def _redact(self, text: str) -> str:
        return shorten(self._all_secrets().mask(text))

    def _all_secrets(self) -> Secrets:
        return self._secrets.including(env_secrets())


async def mark_mended(log: Log, rejections: list[Rejection]) -> None:
    """Set `mended_at` on each rejection whose source and id have been accepted since."""

    async def mark(rejection: Rejection) -> None:
        accepted = await log.last(subjects.receipt(digest(rejection.source, rejection.id), "accepted"), EventAccepted)
        if accepted and accepted.at > rejection.at:
            rejection.mended_at = accepted.at

    await asyncio.gather(*map(mark, rejections))
