"""Compares new executions with the results that `--save` wrote."""

from jurat_cli import suspects
from jurat_client import AsyncClient
from jurat_domain.comparing.comparison import Comparison, compare
from jurat_domain.comparing.outcomes import Confirmation, Outcomes
from jurat_domain.comparing.table import OutcomeTable


async def compare_with(saved: dict[str, Outcomes], client: AsyncClient, runs: list[Outcomes]) -> dict[str, Comparison]:
    """Compare each experiment, confirm its suspects, and add the confirming runs to `runs`.

    An experiment that the baseline lacks needs no comparison if it passes.
    """
    new = {run.execution.experiment: run for run in runs}
    bases = {name: saved.get(name) or _blank(run) for name, run in new.items()}
    names = [name for name, run in new.items() if name in saved or run.execution.verdict != "pass"]
    compared = {name: compare(OutcomeTable.of(bases[name]), OutcomeTable.of(new[name])) for name in names}

    unsettled = [name for name in names if compared[name].to_confirm and new[name].execution.status == "finished"]
    if unsettled and not any(run.execution.status == "cancelled" for run in runs):
        await suspects.confirm(client, [compared[n] for n in unsettled], [{"baseline": bases[n]} for n in unsettled])
        for name in unsettled:
            new[name].confirming = (await client.outcomes(new[name].execution.id)).confirming
            compared[name] = compare(OutcomeTable.of(bases[name]), OutcomeTable.of(new[name]))
    return compared


def _blank(new: Outcomes) -> Outcomes:
    """Make a base with no scenarios, so that each scenario must pass by itself."""
    return new.model_copy(update={"scenarios": [], "confirming": Confirmation()})
