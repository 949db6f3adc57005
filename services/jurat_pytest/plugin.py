"""Adds `--jurat` to pytest, which loads this module on every run. The rest is imported only for that flag."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("jurat").addoption(
        "--jurat",
        action="append",
        default=[],
        metavar="FILE",
        help="Add a test for each scenario and agent of this Jurat project file. Repeatable.",
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("jurat"):
        from jurat_pytest.hooks import Hooks

        config.addinivalue_line("markers", "jurat: a scenario of a project file that --jurat names")
        config.pluginmanager.register(Hooks(config), "jurat-hooks")
