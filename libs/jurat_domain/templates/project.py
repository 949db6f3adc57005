"""Expands a whole project."""

from typing import Any

from pydantic import TypeAdapter

from jurat_domain.agents import Agent
from jurat_domain.allowance import one_allowance
from jurat_domain.refusals import faults_under, refusing_invalid
from jurat_domain.templates.agents import variants_of
from jurat_domain.templates.inputs import Inputs, file_named
from jurat_domain.templates.scenarios import with_scenarios_made


@one_allowance()
def expanded(project: Any, inputs: Inputs) -> Any:
    """Return the project with plain agents and scenarios. What has the wrong shape is left to validation."""
    if not isinstance(project, dict):
        return project
    project = dict(project)
    families: dict[str, list[str]] = {}
    if isinstance(project.get("agents"), list):
        project["agents"] = _agents(project["agents"], inputs, families)
    if isinstance(project.get("experiments"), list):
        project["experiments"] = list(project["experiments"])
        for position, experiment in enumerate(project["experiments"]):
            with faults_under("experiments", position):
                project["experiments"][position] = _experiment(experiment, inputs, families)
    return project


def _agents(written: list[Any], inputs: Inputs, families: dict[str, list[str]]) -> list[Any]:
    """Expand the agents, and note each family's ids. Further variants go last, so that positions stay as written."""
    firsts: list[Any] = []
    others: list[Any] = []
    for position, agent in enumerate(written):
        with faults_under("agents", position):
            variants: list[Any] = variants_of(agent, inputs) if isinstance(agent, dict) else [agent]
            if isinstance(agent, dict) and variants[0].get("id") != agent.get("id"):
                families[str(agent["id"])] = [variant["id"] for variant in variants]
                with refusing_invalid():
                    variants = list(map(TypeAdapter(Agent).validate_python, variants))
        firsts.append(variants[0])
        others += variants[1:]
    return firsts + others


def _experiment(experiment: Any, inputs: Inputs, families: dict[str, list[str]]) -> Any:
    if not isinstance(experiment, dict):
        return experiment
    if name := file_named(experiment.get("context")):
        with faults_under("context"):
            experiment = experiment | {"context": inputs.text(name)}
    made = with_scenarios_made(experiment, inputs)
    for field in ("agents", "triggers"):
        if isinstance(made.get(field), list):
            made[field] = [each for selector in made[field] for each in _selectors(selector, families)]
    return made


def _selectors(selector: Any, families: dict[str, list[str]]) -> list[Any]:
    agent, at, choice = str(selector).partition("@")
    return [f"{variant}{at}{choice}" for variant in families[agent]] if agent in families else [selector]
