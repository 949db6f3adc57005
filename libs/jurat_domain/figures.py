"""The figures of one agent in one execution."""

from jurat_domain.base import Model
from jurat_domain.scoring import Counts, ExecutionVerdict


class AgentFigures(Model):
    id: str
    version: int
    selector: str
    verdict: ExecutionVerdict | None = None
    pass_rate: float = 0
    counts: Counts
