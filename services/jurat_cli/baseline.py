"""Comparing a run with a saved one."""

from pathlib import Path

from jurat_cli import suspects
from jurat_client import AsyncClient
from jurat_domain.comparing.comparison import Comparison, compare
from jurat_domain.comparing.outcomes import Confirmation, Outcomes
from jurat_domain.comparing.sheet import Sheet
from jurat_formats.saved_results import read_results


class Baseline:
    def __init__(self, path: Path) -> None:
        self._saved = read_results(path)
        self.experiments = set(self._saved)

    async def compare(self, client: AsyncClient, runs: list[Outcomes]) -> dict[str, Comparison]:
        """Compare each experiment, and confirm its suspects. `runs` gain their confirming runs.

        An experiment that the baseline lacks needs no comparison if it passes.
        """
        new = {run.execution.experiment: run for run in runs}
        bases = {name: self._base_for(run) for name, run in new.items()}
        names = [name for name, run in new.items() if name in self._saved or run.execution.verdict != "pass"]
        compared = {name: compare(Sheet.of(bases[name]), Sheet.of(new[name])) for name in names}

        unsettled = [name for name in names if compared[name].to_confirm and new[name].execution.status == "finished"]
        if unsettled and not any(run.execution.status == "cancelled" for run in runs):
            await suspects.confirm(
                client, [compared[n] for n in unsettled], [{"baseline": bases[n]} for n in unsettled]
            )
            for name in unsettled:
                new[name].confirming = (await client.outcomes(new[name].execution.id)).confirming
                compared[name] = compare(Sheet.of(bases[name]), Sheet.of(new[name]))
        return compared

    def _base_for(self, new: Outcomes) -> Outcomes:
        """An experiment that the baseline lacks gets a base with no scenarios, so that each must pass by itself."""
        blank = new.model_copy(update={"scenarios": [], "confirming": Confirmation()})
        return self._saved.get(new.execution.experiment, blank)
