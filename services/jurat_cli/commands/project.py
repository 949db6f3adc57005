"""Commands on a project file."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from jurat_cli.options import (
    Agents,
    Concurrency,
    Json,
    Judge,
    MaxCost,
    Patience,
    Repetitions,
    Scenarios,
    command,
    default_judge,
    launch_options,
)

if TYPE_CHECKING:
    from jurat_domain.project import Applied

File = Annotated[Path, Argument(help="The project file, in YAML or JSON.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace even what was imported or edited elsewhere.")]
DEFAULT_FILE = Path("jurat.yaml")


@command
async def init(folder: Annotated[Path, Argument()] = Path()) -> None:
    """Write a starter project that runs."""
    from importlib.resources import files

    from jurat_cli.output import tell
    from jurat_domain.refusals import Refusal

    starter = {folder / name: (files("jurat_cli") / "starter" / name) for name in ("jurat.yaml", "agent.py")}
    if taken := [str(path) for path in starter if path.exists()]:
        raise Refusal(f"{taken[0]} exists already; name another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, source in starter.items():
            path.write_bytes(source.read_bytes())
    except OSError as error:
        raise Refusal(f"{error.filename} cannot be written: {error.strerror}") from None
    tell(f"Wrote {' and '.join(map(str, starter))}. Next: jurat run {folder / 'jurat.yaml'}")


@command
async def run(
    file: File = DEFAULT_FILE,
    experiments: Annotated[list[str] | None, Option("--experiment", help="Run only this one. Repeatable.")] = None,
    scenarios: Scenarios = None,
    agents: Agents = None,
    repetitions: Repetitions = None,
    concurrency: Concurrency = None,
    max_cost: MaxCost = None,
    judge: Judge = None,
    patience: Patience = 60,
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
    With --baseline, runs what seems broken again, and exits 1 only for a regression, or 3 when it cannot tell.
    """
    from jurat_cli.gate import Gate
    from jurat_cli.output import tell
    from jurat_cli.session import connected
    from jurat_cli.watching import heard_out, watch_or_cancel
    from jurat_domain.project import ProjectLaunch
    from jurat_formats.project_file import blaming, read_project

    request = read_project(file)
    request.overwrite = overwrite
    options = launch_options(scenarios, agents, repetitions, concurrency, max_cost, judge, patience)
    request.launch = ProjectLaunch(**vars(options), experiments=experiments or [])
    gate = Gate(file, baseline, save, junit, summary, html)
    async with connected("work") as client:
        with blaming(file):
            applied = await heard_out(client.apply(request))
        request.experiments.clear()  # Or a large project would stay in memory for as long as it runs.
        for hint in applied.hints:
            tell(hint)
        return await gate.close(client, await watch_or_cancel(client, applied.executions), as_json)


@command
async def apply(file: File = DEFAULT_FILE, overwrite: Overwrite = False, as_json: Json = False) -> None:
    """Save the agents, experiments and schedules of a project file."""
    from jurat_cli.output import print_one, tell
    from jurat_cli.session import connected
    from jurat_formats.project_file import blaming, read_project

    request = read_project(file)
    request.overwrite = overwrite
    request.default_judge = default_judge()
    async with connected() as client:
        with blaming(file):
            applied = await client.apply(request)
    for hint in applied.hints:
        tell(hint)
    print_one(applied, as_json, _describe)


def _describe(applied: "Applied") -> str:
    saved = [(f"agent {a.id}: version {a.version}", a.changed) for a in applied.agents]
    saved += [(f"experiment {e.id}: revision {e.revision}", e.changed) for e in applied.experiments]
    saved += [(f"schedule {s.id}: {s.status}", s.changed) for s in applied.schedules]
    return "\n".join(f"{what}, {'new' if changed else 'unchanged'}" for what, changed in saved)


def schema(of: Annotated[Literal["project", "openapi", "asyncapi"], Argument()] = "project") -> None:
    """Print the JSON Schema of a project file, or the document that describes the HTTP API or the bus."""
    match of:
        case "project":
            from jurat_domain.project import Project

            document = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | Project.model_json_schema()
        case "openapi":
            from jurat_api.app import build

            document = build().openapi()
        case "asyncapi":
            from jurat_bus import asyncapi

            document = asyncapi.document()
    sys.stdout.write(json.dumps(document, indent=2) + "\n")
