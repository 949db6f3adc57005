"""Runs an agent's new version, and leads to its comparison with the version before."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import Query, Response
from pydantic import BaseModel

from jurat_api.backend import Jurat, log_timeout
from jurat_api.routes.definitions import get_experiment
from jurat_api.routes.executions import get_execution
from jurat_api.web.auth import User, page_router, redirect
from jurat_bus.log import now
from jurat_commands import agents, launches
from jurat_domain.execution import Execution
from jurat_domain.keys import Key
from jurat_domain.launch import LaunchRequest
from jurat_domain.limits import MAX_PAGE
from jurat_domain.pages import ExecutionId, ExecutionQuery, PageQuery
from jurat_domain.plan import Plan
from jurat_domain.refusals import Refusal
from jurat_domain.standing import is_full_run
from jurat_domain.versions import AgentVersion, Selector, split_selector

router = page_router()

REFRESH_SECONDS = 2
RECENT = 20


class Sides(BaseModel):
    base: ExecutionId | None = None
    """The earlier execution of the old version. Without it, both versions are in one execution."""
    base_agent: Selector | None = None
    new_agent: Selector | None = None


@router.get("/executions/{id}/trial")
async def wait_for_comparison(jurat: Jurat, user: User, id: ExecutionId, sides: Annotated[Sides, Query()]) -> Response:
    execution = await get_execution(jurat, id)
    if execution.status == "running":
        page = user.page("agent_trial.html", execution=execution, sides=sides)
        page.headers["Refresh"] = str(REFRESH_SECONDS)
        return page
    if execution.status != "finished":
        return redirect(f"/executions/{id}")  # That page says why it stopped.
    executions = {"base": sides.base, "new": id} if sides.base else {"base": id}
    return redirect(f"/compare?{urlencode(sides.model_dump(exclude_none=True) | executions)}")


async def experiments_to_try(jurat: Jurat, agent_id: str) -> dict[str, str]:
    """Map the experiments' ids to words for them. Those that name the agent come first."""
    found = (await jurat.queries.experiments(PageQuery(limit=MAX_PAGE))).data
    found.sort(key=lambda each: agent_id not in (split_selector(named)[0] for named in each.agents))
    return {each.id: f"{each.id} ({each.scenarios:,} scenario{'' if each.scenarios == 1 else 's'})" for each in found}


async def require_launchable(jurat: Jurat, request: LaunchRequest) -> None:
    """Raise any refusal that the launch would, so that it comes before the agent is saved."""
    await _plan(jurat, request, {})


async def launch_trial(jurat: Jurat, key: Key, new: AgentVersion, request: LaunchRequest) -> str:
    """Launch `new`, with the version before it unless that has results already. Return the address to go to."""
    history, _ = await jurat.call(agents.history(jurat.log, new.id))
    older = [each.version for each in history.versions.values() if each.version < new.version and not each.late]
    plan = await _plan(jurat, request, {new.id: new})
    sides = await _earlier_results(jurat, plan, older[-1]) if older else None
    if older and not sides:
        sides = Sides(base_agent=f"{new.id}@{older[-1]}", new_agent=new.id)
        plan = await _plan(jurat, request.model_copy(update={"agents": [sides.base_agent, new.id]}), {new.id: new})
    id = launches.execution_id()
    await jurat.write(launches.start(jurat.log, key, plan, id))
    return f"/executions/{id}/trial?{urlencode(sides.model_dump(exclude_none=True))}" if sides else f"/executions/{id}"


async def _plan(jurat: Jurat, request: LaunchRequest, saved: dict[str, AgentVersion]) -> Plan:
    experiment = await get_experiment(jurat, request.experiment)
    if experiment.monitor:
        raise Refusal.at(["experiment"], f"'{experiment.id}' watches production, and runs no agent: choose another")
    options = request.model_copy(update={"default_judge": jurat.settings.judge})
    async with log_timeout():
        return await launches.prepare(jurat.log, experiment, options, saved)


async def _earlier_results(jurat: Jurat, plan: Plan, version: int) -> Sides | None:
    """Find an execution that judged all runs of `version`, and is as good a base as running it again would be."""
    agent_id = plan.agents[0].id
    await jurat.catch_up()
    query = ExecutionQuery(experiment=plan.experiment.id, agent=agent_id, version=version, limit=RECENT)
    for execution in (await jurat.queries.executions(query)).data:
        tested = next(each for each in execution.agents if (each.id, each.version) == (agent_id, version))
        if is_full_run(execution) and not tested.counts.unjudged and _has_same_terms(execution, plan):
            return Sides(base=execution.id, base_agent=tested.selector, new_agent=agent_id)
    return None


def _has_same_terms(execution: Execution, plan: Plan) -> bool:
    max_age = plan.experiment.max_age
    if max_age and (now() - execution.ran_at).total_seconds() > max_age:
        return False
    earlier = execution.experiment_revision, execution.judge, execution.repetitions
    return earlier == (plan.experiment.revision, plan.judge, plan.repetitions)
