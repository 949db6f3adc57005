"""Decides what a launch will run."""

from typing import Annotated

from pydantic import Field

from jurat_domain.base import Id, Model, ModelName, Seconds
from jurat_domain.experiment import Concurrency, Dollars, ExperimentRevision, Judge, Repetitions
from jurat_domain.limits import MAX_AGENTS, MAX_SCENARIOS, MAX_SELECTED_TAGS, MAX_SLOTS
from jurat_domain.plan import PROMPT_VERSION, Origin, PinnedAgent, PinnedJudge, Plan
from jurat_domain.refusals import Refusal
from jurat_domain.scenario import Tag
from jurat_domain.selection import selected_ids
from jurat_domain.versions import Selector

SelectedTags = Annotated[
    list[Tag], Field(max_length=MAX_SELECTED_TAGS, description="Run only the scenarios that have any of these.")
]


class LaunchOptions(Model):
    """Settings for one launch, which override the experiment's own."""

    agents: list[Selector] = Field([], max_length=MAX_AGENTS)
    scenarios: list[Id] = Field([], max_length=MAX_SCENARIOS, description="Run only these.")
    tags: SelectedTags = []
    failed: bool = Field(False, description="Run only the scenarios that did not pass last time. All must pass.")
    repetitions: Repetitions | None = None
    concurrency: Concurrency | None = None
    max_cost: Dollars | None = None
    judge: ModelName | None = None
    default_judge: ModelName | None = Field(None, description="Used if the experiment names no judge.")
    patience: Seconds = Field(900, description="How long to wait for a provider that does not answer.")
    confirm: bool = Field(False, description="Compare it with the previous execution, and confirm what seems broken.")


class LaunchRequest(LaunchOptions):
    experiment: Id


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
    selected = selected_ids(experiment, options.scenarios, options.tags)
    if not selected:
        raise Refusal(f"no scenario of '{experiment.id}' is selected")
    all_scenarios = len(selected) == len(experiment.scenarios)
    narrowed = experiment if all_scenarios else experiment.only(selected)
    if options.failed:
        # Under the experiment's own rate, a pass could leave failures. Such a verdict must not become the standing one.
        narrowed, all_scenarios = narrowed.model_copy(update={"passing_rate": 100.0}), False
    if origin == "agent":
        _require_runnable(experiment, set(selected), agents)
    plan = Plan(
        experiment=narrowed.model_copy(update={"templates": []}),
        all_scenarios=all_scenarios,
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
        if scenario.id not in only:
            continue
        if scenario.prompt is None:
            raise Refusal.at([*place, "prompt"], "is required to run an agent")
        if external and (scenario.turns or scenario.user):
            raise Refusal.at(place, f"is a conversation, which the external agent {external} cannot hold")
        if external and experiment.workspace_of(scenario):
            raise Refusal.at(place, f"has a workspace, which the external agent {external} cannot be given")
