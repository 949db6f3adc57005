"""Add what a model wrote to an experiment: make ids, verify weights and drop repeats."""

from dataclasses import dataclass, field

from jurat_domain.authoring.drafts import DocumentRequest, Drafted, GenerateRequest
from jurat_domain.authoring.ids import Ids, slug
from jurat_domain.authoring.repeats import possible_repeats, wording
from jurat_domain.authoring.weights import gives_weight
from jurat_domain.authoring.written import Written, WrittenCase, WrittenEvaluation, WrittenScenario
from jurat_domain.evaluation import Evaluation
from jurat_domain.experiment import Experiment, Judge
from jurat_domain.refusals import NotFound, Refusal, suggestion
from jurat_domain.scenario import EXPECTATION, Scenario


def scenario_of(experiment: Experiment | None, experiment_id: str, scenario_id: str) -> Scenario:
    if experiment is None:
        raise NotFound(f"there is no experiment '{experiment_id}'")
    if scenario := experiment.scenario(scenario_id):
        return scenario
    hint = suggestion(scenario_id, experiment.scenario_ids())
    raise NotFound(f"the experiment '{experiment_id}' has no scenario '{scenario_id}'{hint}")


@dataclass
class Draft:
    request: DocumentRequest | GenerateRequest = field(repr=False)
    written: Written = field(repr=False)

    def join(self, known: Experiment | None) -> Drafted:
        request = self.request
        convert = _Converter()
        agents = [request.agent] if isinstance(request, GenerateRequest) else []
        base = known or Experiment.model_construct(id=request.experiment, agents=agents, scenarios=[])
        if isinstance(request, DocumentRequest) and request.scenario:
            old = scenario_of(known, request.experiment, request.scenario)
            more = convert.evaluations(self.written.evaluations, old.evaluations, old.id, request.text)
            extended = Scenario.model_validate(vars(old) | {"evaluations": old.evaluations + more})
            joined = base.replacing(old.id, [extended])
            added = [e.id for e in more]
        else:
            if isinstance(request, DocumentRequest):
                new = convert.scenarios(self.written.scenarios, base, request.text)
            else:
                new = convert.cases(self.written.cases, base, request.count)
            joined = base.replacing(None, new)
            added = [s.id for s in new]
        if not joined.scenarios:
            raise Refusal("the model wrote no scenario that has both a prompt and something to judge")
        # Leave an experiment that the default judge already judges as it is, or its verdicts would turn stale.
        if request.judge and not joined.judge and not (known and request.default_judge):
            joined = joined.model_copy(update={"judge": Judge(model=request.judge)})
            convert.notes.append(f"{request.judge} is now the experiment's judge")
        return Drafted(experiment=joined, added=added, notes=convert.notes, usage=self.written.usage)


class _Converter:
    def __init__(self) -> None:
        self.notes: list[str] = []

    def cases(self, written: list[WrittenCase], known: Experiment, most: int) -> list[Scenario]:
        ids = Ids(known.scenario_ids())
        similar = possible_repeats(known.scenarios, (case.prompt for case in written))
        seen = {wording(s.prompt): s.id for s in similar}
        new: list[Scenario] = []
        for case in written:
            if not case.prompt.strip() or not case.expectation.strip():
                self.notes.append("a test case with no prompt or no expectation was left out")
            elif same := seen.get(wording(case.prompt)):
                self.notes.append(f"a repeat of '{same}' was left out")
            elif len(new) < most:
                seen[wording(case.prompt)] = id_ = ids.take(_id_from(f"{case.kind} {case.name or case.prompt}"))
                new.append(Scenario(id=id_, name=_name(case.name), prompt=case.prompt, expectation=case.expectation))
        if len(new) < most:
            self.notes.append(f"{len(new)} of the {most} test cases that were asked for are new")
        return new

    def scenarios(self, written: list[WrittenScenario], known: Experiment, document: str) -> list[Scenario]:
        ids = Ids(known.scenario_ids())
        similar = possible_repeats(known.scenarios, (one.prompt for one in written))
        seen = {(wording(s.prompt), _questions(s)): s.id for s in similar}
        new = []
        for number, one in enumerate(written, 1):
            questions = _questions(one) - {""}
            content = wording(one.prompt), questions
            if not one.prompt.strip() or not questions:
                self.notes.append(f"the model's scenario {number} has no prompt or nothing to judge, and was left out")
            elif same := seen.get(content):
                self.notes.append(f"a repeat of '{same}' was left out")
            else:
                seen[content] = id_ = ids.take(_id_from(one.name or one.prompt) or "scenario")
                evaluations = self.evaluations(one.evaluations, [], id_, document)
                new.append(Scenario(id=id_, name=_name(one.name), prompt=one.prompt, evaluations=evaluations))
        return new

    def evaluations(
        self, written: list[WrittenEvaluation], known: list[Evaluation], scenario: str, document: str
    ) -> list[Evaluation]:
        ids = Ids([EXPECTATION, *(e.id for e in known)])
        seen = {wording(e.judging_instructions): e.id for e in known}
        new = []
        for one in written:
            question = one.judging_instructions.strip()
            weight = 1 if one.weight is None else one.weight
            if not question:
                self.notes.append(f"{scenario}: an evaluation with no question was left out")
            elif same := seen.get(wording(question)):
                self.notes.append(f"{scenario}: a repeat of '{same}' was left out")
            else:
                seen[wording(question)] = id_ = ids.take(_id_from(one.name or question) or "evaluation")
                if weight != 1 and not (weight > 0 and gives_weight(document, one.weight_quote or "", weight)):
                    self.notes.append(f"{scenario}: '{id_}' has weight 1, since no quoted passage gives it {weight:g}")
                    weight = 1
                new.append(Evaluation(id=id_, name=_name(one.name), weight=weight, judging_instructions=question))
        return new


def _questions(scenario: Scenario | WrittenScenario) -> frozenset[str]:
    return frozenset(wording(each.judging_instructions) for each in scenario.evaluations)


def _name(name: str | None) -> str | None:
    return " ".join((name or "").split())[:200] or None


def _id_from(title: str) -> str:
    return slug(" ".join(title.split()[:8]), 60)
