"""Decides what a launch will run."""

from collections.abc import Iterable

from pydantic import Field

from jurat_domain.base import Id, Model, ModelName, Seconds
from jurat_domain.experiment import Concurrency, Dollars, ExperimentRevision, Judge, Repetitions
from jurat_domain.limits import MAX_AGENTS, MAX_SCENARIOS, MAX_SLOTS
from jurat_domain.plan import PROMPT_VERSION, Origin, PinnedAgent, PinnedJudge, Plan
from jurat_domain.refusals import Refusal, suggestion
from jurat_domain.versions import Selector


class LaunchOptions(Model):
    """Settings for one launch, which override the experiment's own."""

    agents: list[Selector] = Field([], max_length=MAX_AGENTS)
    scenarios: list[Id] = Field([], max_length=MAX_SCENARIOS, description="Run only these.")
    repetitions: Repetitions | None = None
    concurrency: Concurrency | None = None
    max_cost: Dollars | None = None
    judge: ModelName | None = None
    default_judge: ModelName | None = Field(None, description="Used if the experiment names no judge.")
    patience: Seconds = Field(900, description="How long to wait for a provider that does not answer.")
    confirm: bool = Field(False, description="Compare it with the previous execution, and confirm what seems broken.")


class LaunchRequest(LaunchOptions):
    experiment: Id


def require_scenarios(wanted: list[str], known: set[str]) -> None:
    if unknown := set(wanted) - known:
        raise no_such_scenario(min(unknown), known)


def no_such_scenario(scenario_id: str, known: Iterable[str]) -> Refusal:
    return Refusal(f"there is no scenario '{scenario_id}'{suggestion(scenario_id, known)}")


def pin_judge(experiment: ExperimentRevision, chosen: str | None, default: str | None) -> PinnedJudge | None:
    if not experiment.needs_judge:
        return None
    if model := chosen or (experiment.judge.model if experiment.judge else default):
        # Overriding the model drops the judge's other settings, which were chosen for that model.
        judge = experiment.judge if experiment.judge and experiment.judge.model == model else Judge(model=model)
        return PinnedJudge(**vars(judge), prompt_version=PROMPT_VERSION)
    raise Refusal.at(
        ["judge"], "no judge model: give the experiment a judge, name one at launch (--judge), or set JURAT_JUDGE"
    )


def plan_launch(
    experiment: ExperimentRevision, agents: list[PinnedAgent], options: LaunchOptions, origin: Origin = "agent"
) -> Plan:
    if not agents:
        raise Refusal.at(["agents"], "names no agent to run")
    narrowed = experiment.only(options.scenarios) if options.scenarios else experiment
    if origin == "agent":
        _require_runnable(experiment, set(options.scenarios), agents)
    plan = Plan(
        experiment=narrowed,
        all_scenarios=len(narrowed.scenarios) == len(experiment.scenarios),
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


def _require_runnable(experiment: ExperimentRevision, only: set[str], agents: list[PinnedAgent]) -> None:
    external = next((agent.id for agent in agents if agent.definition.kind == "external"), None)
    candidates = (
        enumerate(experiment.scenarios) if external and experiment.workspace else experiment.non_plain_scenarios()
    )
    for position, scenario in candidates:
        place: list[str | int] = ["scenarios", position]
        if only and scenario.id not in only:
            continue
        if scenario.prompt is None:
            raise Refusal.at([*place, "prompt"], "is required to run an agent")
        if external and (scenario.turns or scenario.user):
            raise Refusal.at(place, f"is a conversation, which the external agent {external} cannot hold")
        if external and experiment.workspace_of(scenario):
            raise Refusal.at(place, f"has a workspace, which the external agent {external} cannot be given")
