"""Joining what a model wrote to an experiment. Code makes the ids, checks the weights and drops repeats."""

import re
import unicodedata
from dataclasses import dataclass, field
from itertools import chain, count

from jurat_domain.drafts import DocumentRequest, GenerateRequest
from jurat_domain.evaluation import Evaluation
from jurat_domain.experiment import EXPECTATION, Experiment, Scenario
from jurat_domain.refusals import NotFound, Refusal, suggestion
from jurat_domain.weights import gives_weight
from jurat_domain.written import Written, WrittenEvaluation


def scenario_of(experiment: Experiment | None, experiment_id: str, scenario_id: str) -> Scenario:
    if experiment is None:
        raise NotFound(f"there is no experiment '{experiment_id}'")
    if scenario := experiment.scenario(scenario_id):
        return scenario
    hint = suggestion(scenario_id, (scenario.id for scenario in experiment.scenarios))
    raise NotFound(f"the experiment '{experiment_id}' has no scenario '{scenario_id}'{hint}")


@dataclass
class Draft:
    """`added` and `notes` tell of the last `join`."""

    request: DocumentRequest | GenerateRequest = field(repr=False)
    written: Written = field(repr=False)
    added: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def join(self, known: Experiment | None) -> Experiment:
        request, self.added, self.notes = self.request, [], []
        scenarios = known.scenarios if known else []
        if isinstance(request, GenerateRequest):
            scenarios = scenarios + self._cases(scenarios, request.count)
        elif request.scenario:
            old = scenario_of(known, request.experiment, request.scenario)
            more = self._evaluations(request.text, old.id, self.written.evaluations, old.evaluations)
            self.added = [evaluation.id for evaluation in more]
            new = Scenario.model_validate(vars(old) | {"evaluations": old.evaluations + more})
            scenarios = [new if scenario is old else scenario for scenario in scenarios]
        else:
            scenarios = scenarios + self._scenarios(request.text, scenarios)
        if not scenarios:
            raise Refusal("the model wrote no scenario that has both a prompt and something to judge")
        agents = [request.agent] if isinstance(request, GenerateRequest) else []
        fields = vars(known) if known else {"id": request.experiment, "agents": agents}
        return Experiment.model_validate(
            {k: v for k, v in fields.items() if k != "revision"} | {"scenarios": scenarios}
        )

    def _cases(self, known: list[Scenario], most: int) -> list[Scenario]:
        ids, seen = {s.id for s in known}, {_gist(s.prompt): s.id for s in known}
        new: list[Scenario] = []
        for case in self.written.cases:
            if not case.prompt.strip() or not case.expectation.strip():
                self.notes.append("a test case with no prompt or no expectation was left out")
            elif same := seen.get(_gist(case.prompt)):
                self.notes.append(f"a repeat of '{same}' was left out")
            elif len(new) < most:
                seen[_gist(case.prompt)] = id_ = _new_id(f"{case.kind} {case.name or case.prompt}", "case", ids)
                new.append(Scenario(id=id_, name=_name(case.name), prompt=case.prompt, expectation=case.expectation))
                self.added.append(id_)
        if len(new) < most:
            self.notes.append(f"{len(new)} of the {most} test cases that were asked for are new")
        return new

    def _scenarios(self, document: str, known: list[Scenario]) -> list[Scenario]:
        ids = {s.id for s in known}
        seen = {(_gist(s.prompt), *sorted({_gist(e.judging_instructions) for e in s.evaluations})): s.id for s in known}
        new = []
        for number, one in enumerate(self.written.scenarios, 1):
            questions = sorted({_gist(e.judging_instructions) for e in one.evaluations} - {""})
            if not one.prompt.strip() or not questions:
                self.notes.append(f"the model's scenario {number} has no prompt or nothing to judge, and was left out")
            elif same := seen.get(content := (_gist(one.prompt), *questions)):
                self.notes.append(f"a repeat of '{same}' was left out")
            else:
                seen[content] = id_ = _new_id(one.name or one.prompt, "scenario", ids)
                evaluations = self._evaluations(document, id_, one.evaluations, [])
                new.append(Scenario(id=id_, name=_name(one.name), prompt=one.prompt, evaluations=evaluations))
                self.added.append(id_)
        return new

    def _evaluations(
        self, document: str, scenario: str, written: list[WrittenEvaluation], known: list[Evaluation]
    ) -> list[Evaluation]:
        ids, seen = {EXPECTATION, *(e.id for e in known)}, {_gist(e.judging_instructions): e.id for e in known}
        new = []
        for one in written:
            question, weight = one.judging_instructions.strip(), 1 if one.weight is None else one.weight
            if not question:
                self.notes.append(f"{scenario}: an evaluation with no question was left out")
            elif same := seen.get(_gist(question)):
                self.notes.append(f"{scenario}: a repeat of '{same}' was left out")
            else:
                seen[_gist(question)] = id_ = _new_id(one.name or question, "evaluation", ids)
                if weight != 1 and not (weight > 0 and gives_weight(document, one.weight_quote or "", weight)):
                    self.notes.append(f"{scenario}: '{id_}' has weight 1, since no quoted passage gives it {weight:g}")
                    weight = 1
                new.append(Evaluation(id=id_, name=_name(one.name), weight=weight, judging_instructions=question))
        return new


def _gist(text: str | None) -> str:
    """Signs count, as in -5 or 2+2. Case, spacing and the punctuation of sentences do not."""
    tokens = re.findall(r"\w+|\S", unicodedata.normalize("NFKC", text or "").casefold())
    return " ".join([token for token in tokens if token not in ".,;:!?'\"\u2019"] or tokens)


def _name(name: str | None) -> str | None:
    return " ".join((name or "").split())[:200] or None


def _new_id(title: str, otherwise: str, taken: set[str]) -> str:
    """It is added to `taken`."""
    words = re.findall("[a-z0-9]+", unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower())
    stem = "-".join(words[:8])[:60].rstrip("-") or otherwise
    taken.add(id_ := next(id_ for id_ in chain([stem], (f"{stem}-{n}" for n in count(2))) if id_ not in taken))
    return id_
