"""Adds the project files to pytest's collection, and ends their work with the session."""

import os
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from jurat_pytest.batches import Batches
from jurat_pytest.nodes import BATCHES, ProjectFile, ScenarioTest
from jurat_pytest.session_folder import SessionFolder

_FOLDER_KEY = "jurat_folder"


class Hooks:
    """Runs in each of pytest's processes. Under xdist, the main one owns the folder, and the workers run the tests."""

    def __init__(self, config: pytest.Config) -> None:
        here = config.invocation_params.dir
        named = (Path(os.path.normpath(here / name)) for name in config.getoption("jurat"))
        self._files = list(dict.fromkeys(named))
        self._is_worker = hasattr(config, "workerinput")
        if self._is_worker:
            self._folder = SessionFolder(Path(vars(config)["workerinput"][_FOLDER_KEY]))
        else:
            self._folder = SessionFolder.create()
            config.add_cleanup(self._folder.remove)
        self._batches = config.stash[BATCHES] = Batches(self._folder, here)
        config.add_cleanup(self._batches.close)
        self._session: pytest.Session | None = None

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_FOLDER_KEY] = str(self._folder.path)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> ProjectFile | None:
        """Collect a project file that is also an argument, as in `jurat.yaml::orders`."""
        if file_path in self._files and parent.session.isinitpath(file_path):
            return ProjectFile.at(file_path, parent)
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        """Add the other project files to the session itself, where no rule about paths can leave them out."""
        report = yield
        if isinstance(collector, pytest.Session):
            report.result += [ProjectFile.at(file, collector) for file in self._files if not collector.isinitpath(file)]
        return report

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        tests = [item for item in session.items if isinstance(item, ScenarioTest)]
        self._batches.select([test.pair for test in tests if not test.get_closest_marker("skip")])

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self) -> None:
        """Cancel as soon as `-x` applies. An xdist worker would first finish all the tests that it was given."""
        if not self._is_worker and self._session and self._session.shouldfail:
            self._folder.cancel()

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        if not self._is_worker:
            self._folder.cancel_and_wait()

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not self._is_worker and (messages := self._folder.messages()):
            terminalreporter.section("jurat")
            terminalreporter.write(messages)
