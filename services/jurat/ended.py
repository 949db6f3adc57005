"""An ended execution that carries its results, so that reading them needs no server."""

from typing import Any

from jurat_domain.execution import Execution
from jurat_domain.result_rows import ResultRow


class EndedExecution(Execution):
    result_rows: list[ResultRow]

    def rows(self) -> list[dict[str, Any]]:
        """Return a flat dict for each evaluation result, and one for each run that has none."""
        return [row.model_dump() for row in self.result_rows]

    def __repr__(self) -> str:
        tally = [f"{self.counts.passed} of {self.counts.total} passed"]
        for name in ("failed", "agent_faults", "unjudged"):
            if count := getattr(self.counts, name):
                tally.append(f"{name.replace('_', ' ')}: {count}")
        stopped = f"; {self.status}: {self.reason}" if self.reason else ""
        return f"<Execution {self.id} of {self.experiment}: verdict {self.verdict}, {', '.join(tally)}{stopped}>"

    __str__ = __repr__
