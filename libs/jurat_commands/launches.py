"""Launches an execution."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Mapping, Sequence

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_commands import agents, experiments
from jurat_commands.plans import plan_of, require_not_deleted
from jurat_domain.base import DEFAULT_PROJECT, digest
from jurat_domain.comparing.previous import Candidate, can_be_base, previous_of
from jurat_domain.events import ExecutionFinished, ExecutionLaunched, VerdictStood
from jurat_domain.execution import Execution
from jurat_domain.experiment import ExperimentRevision
from jurat_domain.keys import Key
from jurat_domain.last_results import PastExecution, Repeat, repeat_of
from jurat_domain.launch import LaunchOptions, LaunchRequest, plan_launch
from jurat_domain.plan import PinnedAgent, Plan, Previous
from jurat_domain.refusals import Conflict, NotFound, Refusal
from jurat_domain.selection import require_selection, selected_ids
from jurat_domain.standing import full_selector
from jurat_domain.versions import AgentVersion, split_selector
from jurat_formats.repositories import find_commit

History = Callable[[str, Sequence[PinnedAgent]], Awaitable[Sequence[PastExecution]]]
"""Reads these agents' executions of an experiment. Only the API can, since it takes the read models."""

NO_LAST_TIME = "there is no last time: these agents have no result for these scenarios yet, so run them first"


def execution_id(*cause: str, project: str = DEFAULT_PROJECT) -> str:
    """Hash `cause` into an id, so that a repeated request launches only once. Without `cause`, pick a random id.

    Give `project` if another project could have the same cause: no two projects may share an id.
    """
    if not cause:
        return secrets.token_hex(8)
    return (digest(*cause) if project == DEFAULT_PROJECT else digest({"project": project}, *cause))[:16]


async def pin(log: Log, selectors: list[str], applied: Mapping[str, AgentVersion]) -> list[PinnedAgent]:
    """Resolve selectors such as `bot@prod`. A version in `applied`, saved or not, counts as its agent's latest."""
    pinned = []
    for position, selector in enumerate(selectors):
        agent_id, choice = split_selector(selector)
        version = applied.get(agent_id)
        if version is None or choice not in ("latest", str(version.version)):
            try:
                version = await agents.select(log, selector)
            except NotFound as missing:
                raise Refusal.at(["agents", position], str(missing)) from None
        pinned.append(PinnedAgent(**vars(version), selector=selector))
    return pinned


async def prepare(
    log: Log, experiment: ExperimentRevision, options: LaunchOptions, applied: Mapping[str, AgentVersion]
) -> Plan:
    plan = plan_launch(experiment, await pin(log, options.agents or experiment.agents, applied), options)
    own = [scenario.workspace for _, scenario in plan.experiment.non_plain_scenarios() if scenario.workspace]
    shared = [experiment.workspace] if experiment.workspace and len(own) < len(plan.experiment.scenarios) else []
    used = {workspace.revision for workspace in own + shared if workspace.git}
    for field, workspace in experiment.workspaces():
        if workspace.git and workspace.revision in used and workspace.revision not in plan.commits:
            try:
                plan.commits[workspace.revision] = await asyncio.to_thread(find_commit, workspace)
            except Refusal as refusal:
                raise refusal.under(*field) from None
    if options.confirm:
        plan.previous = await previous_executions(log, experiment.id, [agent.selector for agent in plan.agents])
    return plan


async def find_failed(
    log: Log,
    experiment: ExperimentRevision,
    options: LaunchOptions,
    applied: Mapping[str, AgentVersion],
    history: History,
) -> Repeat:
    """Find out which of the scenarios that `options` selects did not pass last time."""
    pinned = await pin(log, options.agents or experiment.agents, applied)
    selected = selected_ids(experiment, options.scenarios, options.tags)
    return await asyncio.to_thread(repeat_of, experiment, selected, pinned, await history(experiment.id, pinned))


async def previous_executions(log: Log, experiment: str, selectors: list[str]) -> list[Previous]:
    """Choose each selector's base among the executions that have given it a standing verdict."""
    found = []
    for position, selector in enumerate(map(full_selector, selectors)):
        subject = subjects.standing(experiment, selector)
        if (standing := await log.last(subject, VerdictStood)) is None:
            continue
        # The standing execution is the newest, so read the earlier ones only if it cannot be a base.
        candidates = await _as_candidates(log, standing)
        if not candidates:
            async for stored in log.read(subject):
                if isinstance(stored.event, VerdictStood):
                    candidates += await _as_candidates(log, stored.event)
        if base := previous_of(selector, standing.agent_version, candidates):
            found.append(Previous(agent=position, execution=base.execution, selector=selector))
    return found


async def _as_candidates(log: Log, stood: VerdictStood) -> list[Candidate]:
    ended = await log.last(subjects.execution(stood.execution, "finished"), ExecutionFinished)
    if ended is None or await log.is_deleted(stood.execution):
        return []
    own = (agent for agent in ended.agents if full_selector(agent.selector) == stood.selector)
    return [Candidate.of(ended, agent) for agent in own if can_be_base(ended, agent)]


async def start(log: Log, key: Key, plan: Plan, execution: str, request: str | None = None) -> Execution:
    """Append the launch, or return the execution that has this id already if it is of the same request."""
    key.require("editor", "launch an execution")
    launched = ExecutionLaunched(at=now(), execution=execution, plan=plan, launched_by=key.name, request=request)
    launched.unlisted = plan.published is not None and plan.parent is None
    if not await log.append(launched):
        launched = await log.last(subjects.of(launched), ExecutionLaunched) or launched
        if (other := launched.plan.experiment.id) != plan.experiment.id or launched.request not in (None, request):
            raise Conflict(f"the same key or name has launched {execution}, of '{other}', from another request")
    return Execution.of(launched, log.project)


async def launch(
    log: Log, key: Key, request: LaunchRequest, execution: str, history: History | None = None
) -> Execution:
    """Launch a saved experiment. A request with `failed` needs `history`."""
    key.require("editor", "launch an execution")
    await require_not_deleted(log, execution)
    experiment = await experiments.current(log, request.experiment)
    require_selection([experiment], request.scenarios, request.tags)
    if not request.failed:
        plan = await prepare(log, experiment, request, {})
    elif await log.was_launched(execution):  # The request is a repeat, and its failures may have passed since.
        plan = await plan_of(log, execution)
    else:
        assert history is not None
        plan = await _prepare_failed(log, experiment, request, history)
    return await start(log, key, plan, execution, digest(request.model_copy(update={"default_judge": None})))


async def _prepare_failed(log: Log, experiment: ExperimentRevision, options: LaunchOptions, history: History) -> Plan:
    repeat = await find_failed(log, experiment, options, {}, history)
    if not repeat.has_last_time:
        raise Refusal.at(["failed"], NO_LAST_TIME)
    if not repeat.to_run:
        raise Conflict(repeat.describe())
    return await prepare(log, experiment, options.model_copy(update={"scenarios": repeat.to_run}), {})
