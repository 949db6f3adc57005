"""Declares the arguments and options that several commands share."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jurat_domain.launch import LaunchOptions
from jurat_formats.homes import PROJECT_FILE

File = Annotated[Path, Argument(help="The project file, in YAML or JSON.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace even what was imported or edited elsewhere.")]
DEFAULT_FILE = Path(PROJECT_FILE)
Agents = Annotated[
    list[str] | None, Option("--agent", help="Test this agent instead: bot, bot@3 or bot@prod. Repeatable.")
]
Scenarios = Annotated[list[str] | None, Option("--scenario", help="Run only this scenario. Repeatable.")]
Tags = Annotated[
    list[str] | None, Option("--tag", help="Run only the scenarios with this tag. Repeat it for any of several.")
]
Failed = Annotated[bool, Option("--failed", help="Run only the scenarios that did not pass last time.")]
Repetitions = Annotated[int | None, Option(help="Runs of each scenario by each agent.")]
Concurrency = Annotated[int | None, Option(help="Slots under way at once.")]
MaxCost = Annotated[float | None, Option(help="Halt an execution that has cost more US dollars, judging included.")]
Judge = Annotated[str | None, Option(help="The judge model, as provider/model. Default: the file's, then JURAT_JUDGE.")]
RUN_PATIENCE = 60
Patience = Annotated[
    float, Option(envvar="JURAT_PATIENCE", help="Seconds to wait for a provider that does not answer.")
]


def default_judge() -> str | None:
    return os.environ.get("JURAT_JUDGE") or None


def launch_options(
    scenarios: Scenarios,
    tags: Tags,
    failed: Failed,
    agents: Agents,
    repetitions: Repetitions,
    concurrency: Concurrency,
    max_cost: MaxCost,
    judge: Judge,
    patience: Patience,
) -> LaunchOptions:
    return LaunchOptions(
        scenarios=scenarios or [],
        tags=tags or [],
        failed=failed,
        agents=agents or [],
        repetitions=repetitions,
        concurrency=concurrency,
        max_cost=max_cost,
        judge=judge,
        default_judge=default_judge(),
        patience=patience,
    )
