"""Looks up the names that scenarios had in an execution."""

from collections.abc import Iterable

from jurat_api.backend import Backend
from jurat_commands.plans import plan_of
from jurat_domain.experiment import Experiment


def names_in(experiment: Experiment, ids: Iterable[str]) -> dict[str, str]:
    """Map each id to its scenario's name, or to itself if there is none."""
    names = {id: id for id in ids}
    for position, id in enumerate(experiment.scenario_ids()):
        if id in names:
            names[id] = experiment.scenarios[position].name or id
    return names


async def scenario_names(jurat: Backend, execution: str, ids: Iterable[str]) -> dict[str, str]:
    return names_in((await jurat.call(plan_of(jurat.log, execution))).experiment, ids)
