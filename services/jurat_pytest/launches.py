"""Chooses the launches that run the selected pairs of a project file, and no others."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from jurat_domain.experiment import Experiment
from jurat_domain.project import Project, ProjectLaunch
from jurat_pytest.pairs import Pair


class Launch(NamedTuple):
    options: ProjectLaunch
    pairs: list[Pair]


def launches_for(project: Project, pairs: Sequence[Pair]) -> list[Launch]:
    """Launch the experiments that are selected whole together, and each of the others in as few parts as can be."""
    whole = Launch(ProjectLaunch(experiments=[]), [])
    parts = []
    for experiment in project.experiments:
        selected = [pair for pair in pairs if pair.experiment == experiment.id]
        every_pair = {(scenario, agent) for scenario in experiment.scenario_ids() for agent in experiment.agents}
        if not selected:
            continue
        if {(pair.scenario, pair.agent) for pair in selected} == every_pair:
            whole.options.experiments.append(experiment.id)
            whole.pairs.extend(selected)
        else:
            parts += _parts(experiment, selected)
    return [whole, *parts] if whole.pairs else parts


def _parts(experiment: Experiment, selected: list[Pair]) -> list[Launch]:
    """Group the agents that have the same scenarios, since a launch runs each of its scenarios with each agent.

    The parts share the experiment's `concurrency` and `max_cost`, by their size.
    """
    scenarios_by_agent = defaultdict(set)
    for pair in selected:
        scenarios_by_agent[pair.agent].add(pair.scenario)
    agents_by_scenarios = defaultdict(list)
    for agent, ids in scenarios_by_agent.items():
        agents_by_scenarios[frozenset(ids)].append(agent)

    launches = []
    for scenarios, agents in agents_by_scenarios.items():
        pairs = [pair for pair in selected if pair.agent in agents]
        share = len(pairs) / len(selected)
        options = ProjectLaunch(
            experiments=[experiment.id],
            scenarios=sorted(scenarios),
            agents=agents,
            concurrency=max(1, int(experiment.concurrency * share)),
            max_cost=experiment.max_cost * share if experiment.max_cost else None,
        )
        launches.append(Launch(options, pairs))
    return launches
