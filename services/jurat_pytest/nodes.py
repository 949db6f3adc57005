"""Turns a project file into pytest's tree: the file, its experiments, and a test for each scenario and agent."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import pytest

from jurat_domain.experiment import Experiment
from jurat_domain.project import Project
from jurat_domain.refusals import Refusal
from jurat_formats.project_file import errors_in_file, read_project
from jurat_pytest.batches import Batches
from jurat_pytest.pairs import Pair

BATCHES = pytest.StashKey[Batches]()


class ProjectFile(pytest.Collector):
    """Is no pytest.File, since `--lf` skips those when they lie outside pytest's root folder."""

    @classmethod
    def at(cls, path: Path, parent: pytest.Collector) -> Self:
        return cls.from_parent(parent, name=path.name, path=path, nodeid=os.path.relpath(path, parent.config.rootpath))

    def collect(self) -> Iterator[pytest.Collector]:
        try:
            project = read_project(self.path, fetch_cards=False)
            with errors_in_file(self.path):
                _require_tests(project)
        except Refusal as refusal:
            raise self.CollectError("\n".join(f"jurat: {fault}" for fault in refusal.faults)) from None
        for experiment in project.experiments:
            yield ExperimentTests.from_parent(self, name=experiment.id, experiment=experiment)


class ExperimentTests(pytest.Collector):
    def __init__(self, *, experiment: Experiment, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._experiment = experiment

    def collect(self) -> Iterator[pytest.Item]:
        for scenario in self._experiment.scenarios:
            for agent in self._experiment.agents:
                pair = Pair(self.path, self._experiment.id, scenario.id, agent)
                name = f"{scenario.id}[{agent}]"
                # Left to itself, pytest 9.2 makes an id from a name with brackets that `--lf` does not recognise.
                test = ScenarioTest.from_parent(self, name=name, nodeid=f"{self.nodeid}::{name}", pair=pair)
                test.extra_keyword_matches.update(scenario.tags)
                test.add_marker("jurat")
                yield test


class ScenarioTest(pytest.Item):
    def __init__(self, *, pair: Pair, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.pair = pair

    def setup(self) -> None:
        """Wait for the runs. Without a verdict, fail here, so that pytest reports an error and blames no agent."""
        if self.config.getoption("setuponly", False):
            return
        result = self.config.stash[BATCHES].result(self.pair)
        if result.verdict == "none":
            pytest.fail(result.explanation, pytrace=False)

    def runtest(self) -> None:
        result = self.config.stash[BATCHES].result(self.pair)
        if result.verdict != "pass":
            pytest.fail(result.explanation, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.pair.experiment}: {self.name}"


def _require_tests(project: Project) -> None:
    """Refuse an experiment that would give no test, or pytest could pass without having run it."""
    if not project.experiments:
        raise Refusal.at(["experiments"], "there is none to run")
    for position, experiment in enumerate(project.experiments):
        if not experiment.agents:
            raise Refusal.at(["experiments", position, "agents"], "names no agent to run")
