"""Makes a regression test of a run."""

from jurat_bus.log import Log
from jurat_commands import agents, drafts, experiments
from jurat_commands.plans import plan_of
from jurat_domain.authoring.promoting import Promotion
from jurat_domain.authoring.promotions import Promoted, PromoteRequest
from jurat_domain.authoring.replay import replay_of
from jurat_domain.keys import Key
from jurat_domain.plan import split_run_id
from jurat_domain.record import Record
from jurat_domain.run import Run


async def promote(log: Log, key: Key, run: Run, record: Record, request: PromoteRequest) -> Promoted:
    key.require("editor", "promote a run")
    if request.agent:
        await agents.select(log, request.agent)  # Refuses an agent that does not exist.
    plan = await plan_of(log, run.execution)
    promotion = Promotion(
        request=request,
        replay=replay_of(run, plan, record, request.evaluations),
        plan=plan,
        agent=plan.slot(split_run_id(run.run_id)[1]).agent,
        source=await experiments.current(log, run.experiment),
    )
    return await drafts.merge_into(log, key, request.experiment, promotion.join, request.save)
