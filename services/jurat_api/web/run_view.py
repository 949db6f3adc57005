"""A run as the templates show it."""

import json
from dataclasses import dataclass
from typing import Self

from jurat_api.web.excerpts import Room, Shown, Skipped, excerpt, quote_name
from jurat_domain.evaluation import Evaluation
from jurat_domain.experiment import Scenario
from jurat_domain.record import Record
from jurat_domain.run import PlacedResult, Run


@dataclass(frozen=True)
class RunView:
    run: Run
    scenario: Scenario | None
    entries: list[Shown | Skipped]

    quote_name = staticmethod(quote_name)

    @staticmethod
    def literal(value: object) -> str:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    @classmethod
    def of(cls, run: Run, scenario: Scenario | None, record: Record, room: Room, first: int = 0) -> Self:
        opinions = [opinion for result in run.evaluation_results for opinion in (result, *result.votes)]
        evidence = [passage for opinion in opinions for passage in opinion.evidence if passage.step < len(record)]
        return cls(run, scenario, excerpt(record, evidence, room, first))

    @property
    def results(self) -> list[tuple[PlacedResult, Evaluation | None]]:
        """Failures first."""
        asked = {each.id: each for each in self.scenario.all_evaluations()} if self.scenario else {}
        order = ("failed", "error", "passed")
        return [(r, asked.get(r.id)) for r in sorted(self.run.evaluation_results, key=lambda r: order.index(r.outcome))]
