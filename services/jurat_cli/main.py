"""The command tree. Commands import what they need when they run, so that `--help` is instant."""

import atexit
import gc
import signal
import sys
from collections.abc import Callable

from jurat_cli.commands import (
    agents,
    calibration,
    events,
    executions,
    experiments,
    keys,
    labels,
    lint,
    logins,
    project,
    runs,
    scenarios,
    schedules,
    servers,
    upkeep,
    verdicts,
    webhooks,
)
from jurat_cli.options import group

app = group("Tells whether a change made your AI agent better or worse.")
COMMANDS: tuple[Callable[..., None], ...] = (
    *(project.init, project.run, project.apply, project.schema, calibration.calibrate),
    *(scenarios.import_, scenarios.generate, lint.lint),
    *(servers.up, servers.env, servers.serve, servers.rebuild),
    *(upkeep.provision, upkeep.doctor, upkeep.backup, upkeep.restore),
)
for command in COMMANDS:
    app.command(command.__name__.rstrip("_"))(command)
app.add_typer(executions.app, name="executions")
app.add_typer(runs.app, name="runs")
app.add_typer(verdicts.app, name="verdicts")
app.add_typer(schedules.app, name="schedules")
app.add_typer(experiments.app, name="experiments")
app.add_typer(labels.app, name="labels")
app.add_typer(agents.app, name="agents")
app.add_typer(events.app, name="events")
app.add_typer(keys.app, name="keys")
app.add_typer(logins.app, name="logins")
app.add_typer(webhooks.app, name="webhooks")


def main() -> None:
    # A shell starts background jobs with SIGINT ignored, and `kill -INT` should cancel those too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Imports and events make objects by the million and few cycles, so the default of 700 only wastes time.
    gc.set_threshold(50_000, 20, 20)
    sys.modules["httpx._main"] = None  # type: ignore[assignment]  # httpx would load Rich for a command of its own.
    atexit.register(gc.freeze)  # Or Python would go through every object once more, just before it ends.
    app(prog_name="jurat")
