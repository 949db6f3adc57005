"""Add a run's replay to an experiment, with the settings that it needs, leaving the other scenarios unchanged."""

from dataclasses import dataclass

from jurat_domain.authoring.ids import Ids
from jurat_domain.authoring.promotions import Promoted, PromoteRequest
from jurat_domain.authoring.tables import with_agent
from jurat_domain.evaluation import Evaluation
from jurat_domain.experiment import Experiment, Judge
from jurat_domain.plan import PinnedAgent, Plan
from jurat_domain.refusals import Conflict, refusing_invalid
from jurat_domain.scenario import EXPECTATION, Scenario
from jurat_domain.secrets import MASK
from jurat_domain.versions import Sources
from jurat_domain.workspace import Workspace


@dataclass(frozen=True)
class Promotion:
    request: PromoteRequest
    replay: Scenario
    plan: Plan
    agent: PinnedAgent
    source: Experiment
    """The run's experiment as it is now. Its pins are newer than the plan's, whose files may have changed."""

    def join(self, known: Experiment | None) -> Promoted:
        target = with_agent(known or self._new_experiment(), self.request.agent)
        _require_runnable(target)
        scenario = self._fitted(target)
        if existing := _find_equal(target, scenario):
            return Promoted(experiment=target, scenario=existing)
        settings = {"judge": self._judge(target), "check_sources": self._check_sources(target)}
        joined = target.replacing(None, [scenario]).model_copy(update=settings)
        return Promoted(experiment=joined, scenario=scenario.id, added=[scenario.id], notes=self._notes(joined))

    def _new_experiment(self) -> Experiment:
        can_be_run = self.plan.origin == "agent" or self.agent.definition.kind != "external"
        agents = [self.agent.id] if can_be_run and not self.request.agent else []
        context = self.plan.experiment.context
        return Experiment.model_construct(id=self.request.experiment, agents=agents, context=context, scenarios=[])

    def _fitted(self, target: Experiment) -> Scenario:
        """Fit the replay to the context, workspace and evaluations that all of the target's scenarios share."""
        fields = vars(self.replay) | {"evaluations": _beside_shared(self.replay, target.shared_evaluations())}
        context = self.plan.experiment.context
        if context and context != target.context:
            fields["prompt"] = f"{context}\n\n{self.replay.prompt}"
        if workspace := self.replay.workspace:
            fields["workspace"] = None if _is_same(workspace, target.workspace) else self._newest(workspace)
        with refusing_invalid():
            return Scenario.model_validate(fields)

    def _newest(self, workspace: Workspace) -> Workspace:
        return next((each for _, each in self.source.workspaces() if _is_same(workspace, each)), workspace)

    def _judge(self, target: Experiment) -> Judge | None:
        """Return the run's judge, unless that would change who judges the target's other scenarios."""
        if target.judge or target.needs_judge or not (self.plan.judge and self.replay.needs_judge):
            return target.judge
        return Judge(**self.plan.judge.model_dump(exclude={"prompt_version"}))

    def _check_sources(self, target: Experiment) -> dict[str, Sources]:
        pins = self.plan.experiment.check_sources | self.source.check_sources
        needed = {check.code_key: pins[check.code_key] for check in self.replay.custom_checks if check.code_key in pins}
        for name, pinned in needed.items():
            if name in target.check_sources and target.check_sources[name].root != pinned.root:
                raise Conflict(f"'{target.id}' has a custom check of the same name from another folder: name another")
        return needed | target.check_sources

    def _notes(self, joined: Experiment) -> list[str]:
        """Say what may keep the scenario from failing as the run did."""
        notes = []
        context, judge = self.plan.experiment.context, self.plan.judge
        if any(MASK in text for text in [self.replay.prompt or "", *self.replay.turns]):
            notes.append(f"A secret in the user's words is stored as {MASK}. Replace it with a made-up value.")
        if context and context != joined.context:
            notes.append("The run's context stands before the prompt, so that it changes no other scenario.")
        if joined.context and context != joined.context:
            notes.append(f"The scenario gets the context of '{joined.id}', which the run did not have.")
        if joined.workspace and not self.replay.workspace:
            notes.append(f"The scenario gets the workspace of '{joined.id}', which the run did not have.")
        if judge and self.replay.needs_judge and (joined.judge is None or joined.judge.model != judge.model):
            notes.append(f"The run was judged by {judge.model}, and '{joined.id}' keeps its own judge.")
        if not joined.agents:
            notes.append(f"'{joined.id}' names no agent, so give one with --agent when you run it.")
        return notes


def _require_runnable(target: Experiment) -> None:
    if target.monitor or any(scenario.prompt is None for _, scenario in target.non_plain_scenarios()):
        raise Conflict(f"'{target.id}' judges runs from elsewhere, so a test in it would never run: name another")


def _beside_shared(replay: Scenario, shared: list[Evaluation]) -> list[Evaluation]:
    """List the replay's evaluations and then the shared ones. Leave out a repeat, and rename an id that clashes."""
    shared_tests = [_test_of(each) for each in shared]
    own = [each for each in replay.evaluations if _test_of(each) not in shared_tests]
    ids = Ids((each.id for each in shared), reserved=[EXPECTATION, *(each.id for each in own)])
    return [each.model_copy(update={"id": ids.take(each.id)}) for each in own] + shared


def _test_of(evaluation: Evaluation) -> str:
    return evaluation.model_dump_json(exclude={"id", "name", "weight", "shared"})


def _is_same(workspace: Workspace, other: Workspace | None) -> bool:
    """Whether both are the same definition in the same place, though their files may have been pinned apart."""
    if other is None or workspace.location != other.location:
        return False
    return workspace.model_dump(exclude={"pinned"}) == other.model_dump(exclude={"pinned"})


def _find_equal(target: Experiment, scenario: Scenario) -> str | None:
    """Find the scenario by its id, in case it was edited since, or by its content, in case it was renamed."""
    if target.scenario(scenario.id):
        return scenario.id
    content = scenario.digest(None, None, {})
    for other in target.scenarios:
        if other.prompt != scenario.prompt:
            continue
        if other.model_copy(update={"id": scenario.id}).digest(None, None, {}) == content:
            return other.id
    return None
