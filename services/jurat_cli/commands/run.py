"""Implements `jurat run`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from jurat_cli.launching import apply_and_launch, read_request
from jurat_cli.options import (
    DEFAULT_FILE,
    RUN_PATIENCE,
    Agents,
    Concurrency,
    Failed,
    File,
    Judge,
    MaxCost,
    Overwrite,
    Patience,
    Repetitions,
    Scenarios,
    Tags,
    launch_options,
)
from jurat_cli.output import Json
from jurat_cli.report import exit_code
from jurat_cli.run_outputs import RunOutputs
from jurat_cli.session import connected
from jurat_cli.watching import watch_or_cancel
from jurat_domain.project import ProjectLaunch
from jurat_domain.refusals import Refusal


async def run(
    file: File = DEFAULT_FILE,
    experiments: Annotated[list[str] | None, Option("--experiment", help="Run only this one. Repeatable.")] = None,
    scenarios: Scenarios = None,
    tags: Tags = None,
    failed: Failed = False,
    agents: Agents = None,
    repetitions: Repetitions = None,
    concurrency: Concurrency = None,
    max_cost: MaxCost = None,
    judge: Judge = None,
    patience: Patience = RUN_PATIENCE,
    save: Annotated[Path | None, Option(help="Write the results here, as a later run's baseline.")] = None,
    baseline: Annotated[Path | None, Option(help="Compare with the results that --save wrote here.")] = None,
    junit: Annotated[Path | None, Option(help="Write JUnit XML here.")] = None,
    summary: Annotated[Path | None, Option(help="Write Markdown for a pull request here.")] = None,
    html: Annotated[Path | None, Option(help="Write a self-contained HTML report here.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> int:
    """Apply a project file, run it, and show the verdict.

    Exits 0 for pass, 1 for fail or partial, 3 for no verdict, and 2 for bad input.
    With --baseline, re-runs suspected regressions, and exits 1 only for a regression, or 3 when it cannot tell.
    """
    if failed and save:
        raise Refusal("--save cannot go with --failed: a baseline needs the scenarios that passed too")
    request = read_request(file, overwrite)
    options = launch_options(scenarios, tags, failed, agents, repetitions, concurrency, max_cost, judge, patience)
    request.launch = ProjectLaunch(**vars(options), experiments=experiments or [])
    outputs = RunOutputs(file, baseline, save, junit, summary, html)
    async with connected("work", file) as client:
        launched = await apply_and_launch(client, file, request)
        request.experiments.clear()  # Free the memory of a large project during the run.
        ended = await watch_or_cancel(client, launched)
        code = await outputs.report(client, ended, as_json, is_partial=bool(scenarios or tags))
    # A baseline excuses old failures, but those are what --failed asks about.
    return code or (exit_code(ended) if failed else 0)
