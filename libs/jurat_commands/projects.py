"""Applies a project, checking all of it before saving any of it."""

import asyncio

from jurat_bus.log import Log
from jurat_commands import agents, experiments, launches, schedules
from jurat_commands.local_files import ask_for_bundles, require_files
from jurat_domain.authoring.save_hints import capped_lint_hints
from jurat_domain.experiment import Experiment
from jurat_domain.keys import Key
from jurat_domain.launch import LaunchOptions
from jurat_domain.literal_keys import refuse_literal_keys
from jurat_domain.project import Applied, AppliedAgent, AppliedExperiment, AppliedSchedule, ApplyRequest
from jurat_domain.refusals import Forbidden, Refusal, faults_under, suggestion
from jurat_domain.schedules import ScheduleRequest
from jurat_domain.selection import require_selection, selected_ids
from jurat_domain.versions import AgentVersion


async def apply(log: Log, key: Key, request: ApplyRequest, history: launches.History) -> Applied:
    key.require("editor", "apply a project")
    refuse_literal_keys(request)
    chosen = {experiment.id for experiment in _to_launch(request)}
    unsaved = await _validate(log, key, request)
    to_launch, notes = await _check_launches(log, request, chosen, unsaved, history)

    versions = [await agents.save(log, key, agent, request.sources.get(agent.id)) for agent in request.agents]
    revisions = [await experiments.save(log, key, experiment, request.overwrite) for experiment in request.experiments]
    requests = [ScheduleRequest(**vars(each), default_judge=request.default_judge) for each in request.schedules]
    saved_schedules = await asyncio.gather(*(schedules.save(log, key, each) for each in requests))
    applied = {version.id: version for version, _ in versions}
    executions = []
    for revision, _ in revisions:
        if options := to_launch.get(revision.id):
            plan = await launches.prepare(log, revision, options, applied)
            executions.append(await launches.start(log, key, plan, launches.execution_id()))
    return Applied(
        project=log.project,
        agents=[AppliedAgent(id=v.id, version=v.version, changed=new) for v, new in versions],
        experiments=[AppliedExperiment(id=r.id, revision=r.revision, changed=new) for r, new in revisions],
        schedules=[AppliedSchedule(id=s.id, status=s.status, changed=new) for s, new in saved_schedules],
        executions=executions,
        notes=notes,
        hints=capped_lint_hints((r.id, scenario) for r, new in revisions if new for scenario in r.scenarios),
    )


def _to_launch(request: ApplyRequest) -> list[Experiment]:
    if (launch := request.launch) is None:
        return []
    if not request.experiments:
        raise Refusal.at(["experiments"], "there is none to run")
    known = [experiment.id for experiment in request.experiments]
    if unknown := set(launch.experiments) - set(known):
        raise Refusal(f"there is no experiment '{min(unknown)}'{suggestion(min(unknown), known)}")
    runnable = [experiment.id for experiment in request.experiments if not experiment.monitor]
    if not (named := [e for e in request.experiments if e.id in (launch.experiments or runnable)]):
        raise Refusal.at(["experiments"], "there is none to run, only monitors: save them with `jurat apply`")
    require_selection(named, launch.scenarios, launch.tags)
    return [e for e in named if selected_ids(e, launch.scenarios, launch.tags)]


async def _validate(log: Log, key: Key, request: ApplyRequest) -> dict[str, AgentVersion]:
    """Raise any refusal that saving would, without writing. Return the version that each agent will have."""
    if key.role != "admin":
        await ask_for_bundles(log, request)
    versions = {}
    for agent in request.agents:
        known, _ = await agents.history(log, agent.id)
        versions[agent.id] = agents.next_version(known, agent, request.sources.get(agent.id))
        if versions[agent.id] != known.latest:
            key.require("admin", f"change the agent '{agent.id}'")
    for position, experiment in enumerate(request.experiments):
        try:
            await experiments.require_may_save(log, key, experiment, request.overwrite)
        except Forbidden:
            raise
        except Refusal as refusal:
            raise refusal.under("experiments", position) from None
    in_file = {experiment.id: experiment for experiment in request.experiments}
    for position, schedule in enumerate(request.schedules):
        with faults_under("schedules", position):
            await schedules.require_experiments(log, schedule, in_file)
    # Keep this after the role checks, or any editor could probe the server's files.
    await require_files(log, request)
    for position, experiment in enumerate(request.experiments):
        with faults_under("experiments", position):
            # Check only that each agent exists. Ignore `@label`, which cannot be set until the agent is saved.
            pinned = await launches.pin(log, [selector.partition("@")[0] for selector in experiment.agents], versions)
            if experiment.monitor and {agent.definition.kind for agent in pinned} != {"external"}:
                raise Refusal.at(["agents"], "a monitor needs agents of `kind: external`, whose ids are service names")
            for n, name in enumerate(trigger.partition("@")[0] for trigger in experiment.triggers):
                if name not in versions and not (await agents.history(log, name))[0].versions:
                    raise Refusal.at(["triggers", n], f"there is no agent '{name}'")
    return versions


async def _check_launches(
    log: Log, request: ApplyRequest, chosen: set[str], versions: dict[str, AgentVersion], history: launches.History
) -> tuple[dict[str, LaunchOptions], list[str]]:
    """Raise any refusal that launching would. Return the options of each experiment to launch, and notes on them."""
    to_launch: dict[str, LaunchOptions] = {}
    repeats = []
    for position, experiment in enumerate(request.experiments):
        if (options := request.launch) is None or experiment.id not in chosen:
            continue
        revision = experiments.as_revision(experiment, 0)
        with faults_under("experiments", position):
            if options.failed:
                repeat = await launches.find_failed(log, revision, options, versions, history)
                repeats.append(repeat)
                if not repeat.to_run:
                    continue
                options = options.model_copy(update={"scenarios": repeat.to_run})
            await launches.prepare(log, revision, options, versions)
        to_launch[experiment.id] = options
    if repeats and not any(repeat.has_last_time for repeat in repeats):
        raise Refusal(launches.NO_LAST_TIME)
    return to_launch, [repeat.describe() for repeat in repeats]
