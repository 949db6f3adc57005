"""Deciding what a launch will run."""

from pydantic import Field

from jurat_domain.base import Id, Model, ModelName, Seconds
from jurat_domain.experiment import Concurrency, Dollars, ExperimentRevision, Judge, Repetitions
from jurat_domain.limits import MAX_AGENTS, MAX_SCENARIOS, MAX_SLOTS
from jurat_domain.plan import PROMPT_VERSION, Origin, PinnedAgent, PinnedJudge, Plan
from jurat_domain.refusals import Refusal, suggestion
from jurat_domain.versions import Selector


class LaunchOptions(Model):
    """Each stands in for the experiment's own setting."""

    agents: list[Selector] = Field([], max_length=MAX_AGENTS)
    scenarios: list[Id] = Field([], max_length=MAX_SCENARIOS, description="Run only these.")
    repetitions: Repetitions | None = None
    concurrency: Concurrency | None = None
    max_cost: Dollars | None = None
    judge: ModelName | None = None
    default_judge: ModelName | None = Field(None, description="For an experiment that names none.")
    patience: Seconds = Field(900, description="How long to wait for a provider that does not answer.")
    confirm: bool = Field(False, description="Compare it with the previous execution, and confirm what seems broken.")


class LaunchRequest(LaunchOptions):
    experiment: Id


def require_scenarios(wanted: list[str], known: set[str]) -> None:
    if unknown := set(wanted) - known:
        raise Refusal(f"there is no scenario '{min(unknown)}'{suggestion(min(unknown), known)}")


def pin_judge(experiment: ExperimentRevision, chosen: str | None, default: str | None) -> PinnedJudge | None:
    if not any(scenario.needs_judge for scenario in experiment.scenarios):
        return None
    if model := chosen or (experiment.judge.model if experiment.judge else default):
        # Another model in the named one's place is asked alone.
        judge = experiment.judge if experiment.judge and experiment.judge.model == model else Judge(model=model)
        return PinnedJudge(**vars(judge), prompt_version=PROMPT_VERSION)
    raise Refusal.at(
        ["judge"], "no judge model: give the experiment a judge, name one at launch (--judge), or set JURAT_JUDGE"
    )


def plan_launch(
    experiment: ExperimentRevision, agents: list[PinnedAgent], options: LaunchOptions, origin: Origin = "agent"
) -> Plan:
    wanted = set(options.scenarios)
    chosen = {i: s for i, s in enumerate(experiment.scenarios) if not wanted or s.id in wanted}
    if not agents:
        raise Refusal.at(["agents"], "names no agent to run")
    external = next((agent.id for agent in agents if agent.definition.kind == "external"), None)
    for position, scenario in chosen.items():
        if scenario.prompt is None and origin == "agent":
            raise Refusal.at(["scenarios", position, "prompt"], "is required to run an agent")
        if (scenario.turns or scenario.user) and origin == "agent" and external:
            raise Refusal.at(
                ["scenarios", position], f"is a conversation, which the external agent {external} cannot hold"
            )
        if experiment.workspace_of(scenario) and origin == "agent" and external:
            raise Refusal.at(
                ["scenarios", position], f"has a workspace, which the external agent {external} cannot be given"
            )
    narrowed = experiment.model_copy(update={"scenarios": list(chosen.values())})
    plan = Plan(
        experiment=narrowed,
        all_scenarios=len(chosen) == len(experiment.scenarios),
        agents=agents,
        judge=pin_judge(narrowed, options.judge, options.default_judge),
        repetitions=options.repetitions or experiment.repetitions,
        concurrency=options.concurrency or experiment.concurrency,
        max_cost=options.max_cost or experiment.max_cost,
        patience=options.patience,
        origin=origin,
    )
    if plan.total > MAX_SLOTS:
        raise Refusal.at(["repetitions"], f"makes {plan.total:,} slots, and the limit is {MAX_SLOTS:,}")
    return plan
