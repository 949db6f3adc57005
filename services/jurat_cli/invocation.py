"""Builds Typer commands from the functions in `commands`, and sets their exit codes."""

import asyncio
import functools
import inspect
import sys
from collections.abc import Callable
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path
from typing import Any

import typer
from typer.main import get_group

from jurat_cli import project_option
from jurat_cli.env_file import load_env_file
from jurat_cli.output import tell
from jurat_domain.refusals import Refusal, Unavailable, refusing_invalid

BAD_INPUT = 2
NO_VERDICT = 3
_WITHOUT_PROJECT = (
    "init",
    "schema",
    "calibrate",
    "env",
    "serve",
    "rebuild",
    "provision",
    "doctor",
    "backup",
    "restore",
)
_WITH_PROJECT_FILE = ("run", "apply", "lint")
_WITHOUT_ENV_FILE = ("init", "schema", "serve", "provision")


def load_command(name: str, module_name: str, summary: str) -> object:
    """Return the module's function of this name as a command, or else all its public functions as a group."""
    module = import_module(f"jurat_cli.commands.{module_name}")
    functions = {
        attribute.rstrip("_"): value
        for attribute, value in vars(module).items()
        if inspect.isfunction(value) and value.__module__ == module.__name__ and not attribute.startswith("_")
    }
    app = typer.Typer(help=summary, no_args_is_help=True, rich_markup_mode=None)
    if name in functions:
        functions = {name: functions[name]}
    for command, function in functions.items():
        run = _run_async(function) if inspect.iscoroutinefunction(function) else function
        app.command(command)(run if name in _WITHOUT_PROJECT else project_option.add_to(run))
    group = get_group(app)
    return group.commands.get(name, group)


def load_settings(name: str, command: Any, arguments: list[str]) -> None:
    """Load the `.env` of the project that the command will work in. A server's settings are its operator's alone."""
    if name in _WITHOUT_ENV_FILE:
        return
    project_file = None
    if name in _WITH_PROJECT_FILE:
        # A trial parse, which reports no errors and runs no callbacks.
        project_file = command.make_context(name, list(arguments), resilient_parsing=True).params.get("file")
    load_env_file(Path(project_file) if project_file else None)


def _run_async(function: Callable[..., Any]) -> Callable[..., None]:
    @functools.wraps(function)
    def run(**arguments: object) -> None:
        if isinstance(sys.stdout, TextIOWrapper):
            # Print '?' for a character that the terminal cannot encode, instead of crashing.
            sys.stdout.reconfigure(errors="replace")
        try:
            with refusing_invalid():
                code = asyncio.run(function(**arguments))
        except Refusal as refusal:
            for fault in refusal.faults:
                tell(f"jurat: {fault}")
            code = NO_VERDICT if isinstance(refusal, Unavailable) else BAD_INPUT
        raise typer.Exit(code or 0)

    return run
