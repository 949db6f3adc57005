"""Compares new executions with the results that `--save` wrote."""

from jurat_cli import suspects
from jurat_client import AsyncClient
from jurat_domain.comparing.comparison import Comparison, compare
from jurat_domain.comparing.outcomes import Confirmation, Outcomes
from jurat_domain.comparing.table import OutcomeTable


async def compare_with(saved: dict[str, Outcomes], client: AsyncClient, ran: list[Outcomes]) -> dict[str, Comparison]:
    """Compare each experiment, re-run suspected regressions, and store the re-runs in `ran`.

    Skip an experiment that passes and is not in the baseline.
    """
    new = {each.execution.experiment: each for each in ran}
    bases = {name: saved.get(name) or _blank(each) for name, each in new.items()}
    names = [name for name, each in new.items() if name in saved or each.execution.verdict != "pass"]
    compared = {name: compare(OutcomeTable.of(bases[name]), OutcomeTable.of(new[name])) for name in names}

    unsettled = [name for name in names if compared[name].to_confirm and new[name].execution.status == "finished"]
    if unsettled and not any(each.execution.status == "cancelled" for each in ran):
        await suspects.confirm(client, [compared[n] for n in unsettled], [{"baseline": bases[n]} for n in unsettled])
        for name in unsettled:
            new[name].confirming = (await client.outcomes(new[name].execution.id)).confirming
            compared[name] = compare(OutcomeTable.of(bases[name]), OutcomeTable.of(new[name]))
    return compared


def _blank(new: Outcomes) -> Outcomes:
    """Make an empty baseline, against which every scenario must pass."""
    return new.model_copy(update={"scenarios": [], "confirming": Confirmation()})
