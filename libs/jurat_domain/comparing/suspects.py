"""A scenario that may be broken, and the runs that were made to find out."""

from typing import Self

from pydantic import Field

from jurat_domain.base import Model
from jurat_domain.comparing.breaks import ONE_PASS, Status, Thresholds, assess
from jurat_domain.comparing.intervals import Tally


class Share(Model):
    passed: int = Field(ge=0)
    runs: int = Field(ge=0)

    @classmethod
    def of(cls, tally: Tally) -> Self:
        return cls(passed=tally.passed, runs=tally.runs)

    @property
    def tally(self) -> Tally:
        return Tally(self.passed, self.runs)


class Suspect(Model):
    """A scenario that passed in the base and does not now, or that has no base and does not pass."""

    scenario: str
    agent: str = Field(description="The new agent, as id@version.")
    status: Status
    base: Share | None = Field(None, description="Includes confirming runs. Null if there is no baseline.")
    new: Share
    confirming: Share = Field(description="The re-runs made to confirm the break.")
    failures_needed: int = Field(description="How many more failures would confirm the break.")
    evaluations: list[str] = Field(description="The evaluations that failed in `run`.")
    run: str = Field(description="The worst run of the new execution or, if none was judged, a confirming one.")
    cost: float = Field(0, description="The agent's known US dollars per run.")

    @property
    def only_fails(self) -> bool:
        since = self.new.tally.plus(self.confirming.tally)
        return since.runs > 0 and since.passed == 0

    def after(self, more: Tally, thresholds: Thresholds) -> Self:
        confirming = self.confirming.tally.plus(more)
        status, needed = assess(self.base.tally if self.base else ONE_PASS, self.new.tally, confirming, thresholds)
        return self.model_copy(update={"status": status, "confirming": Share.of(confirming), "failures_needed": needed})
