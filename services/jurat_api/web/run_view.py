"""Prepares a run for the templates."""

from dataclasses import dataclass
from typing import Self

from jurat_api.web.excerpts import Gap, Limits, ShownStep, excerpt, quote_name
from jurat_domain.authoring.replay import has_failure
from jurat_domain.evaluation import Evaluation
from jurat_domain.record import Record
from jurat_domain.run import PlacedResult, Run
from jurat_domain.scenario import Scenario


@dataclass(frozen=True)
class RunView:
    run: Run
    scenario: Scenario | None
    entries: list[ShownStep | Gap]

    quote_name = staticmethod(quote_name)

    @classmethod
    def of(cls, run: Run, scenario: Scenario | None, record: Record, limits: Limits, first: int = 0) -> Self:
        opinions = [opinion for result in run.evaluation_results for opinion in (result, *result.votes)]
        evidence = [passage for opinion in opinions for passage in opinion.evidence if passage.step < len(record)]
        return cls(run, scenario, excerpt(record, evidence, limits, first))

    @property
    def has_failure(self) -> bool:
        return has_failure(self.run)

    @property
    def results(self) -> list[tuple[PlacedResult, Evaluation | None]]:
        by_id = {each.id: each for each in self.scenario.all_evaluations()} if self.scenario else {}
        order = ("failed", "error", "passed")
        results = sorted(self.run.evaluation_results, key=lambda result: order.index(result.outcome))
        return [(result, by_id.get(result.id)) for result in results]
