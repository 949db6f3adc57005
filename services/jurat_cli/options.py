"""What the commands share: options, their server, exit codes, and how a refusal is shown."""

import functools
import os
import sys
from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from io import TextIOWrapper
from typing import TYPE_CHECKING, Annotated, ParamSpec

import typer
from typer import Option

from jurat_cli.output import tell

if TYPE_CHECKING:
    from jurat_cli.session import Need
    from jurat_client import AsyncClient
    from jurat_domain.launch import LaunchOptions

P = ParamSpec("P")

BAD_INPUT = 2
NO_VERDICT = 3

Json = Annotated[bool, Option("--json", help="Print JSON. It is the default when piped.")]
Agents = Annotated[
    list[str] | None, Option("--agent", help="Test this one instead: bot, bot@3 or bot@prod. Repeatable.")
]
Scenarios = Annotated[list[str] | None, Option("--scenario", help="Run only this scenario. Repeatable.")]
Repetitions = Annotated[int | None, Option(help="Runs of each scenario by each agent.")]
Concurrency = Annotated[int | None, Option(help="Slots under way at once.")]
MaxCost = Annotated[float | None, Option(help="Halt an execution that has cost more US dollars, judging included.")]
Judge = Annotated[str | None, Option(help="The judge model, as provider/model. Default: the file's, then JURAT_JUDGE.")]
Patience = Annotated[
    float, Option(envvar="JURAT_PATIENCE", help="Seconds to wait for a provider that does not answer.")
]


def default_judge() -> str | None:
    return os.environ.get("JURAT_JUDGE") or None


def launch_options(
    scenarios: Scenarios,
    agents: Agents,
    repetitions: Repetitions,
    concurrency: Concurrency,
    max_cost: MaxCost,
    judge: Judge,
    patience: Patience,
) -> "LaunchOptions":
    from jurat_domain.launch import LaunchOptions

    return LaunchOptions(
        scenarios=scenarios or [],
        agents=agents or [],
        repetitions=repetitions,
        concurrency=concurrency,
        max_cost=max_cost,
        judge=judge,
        default_judge=default_judge(),
        patience=patience,
    )


def connected(need: "Need" = "records") -> AbstractAsyncContextManager["AsyncClient"]:
    """The client takes long to import, and `--help` does without it."""
    from jurat_cli import session

    return session.connected(need)


def group(purpose: str) -> typer.Typer:
    return typer.Typer(
        help=purpose,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def command(function: Callable[P, Coroutine[None, None, int | None]]) -> Callable[P, None]:
    """Run it, and exit with the code that it returns."""

    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        import asyncio

        from jurat_domain.refusals import Refusal, Unavailable, refusing_invalid

        if isinstance(sys.stdout, TextIOWrapper):
            # A character that the terminal lacks must not turn a pass into a crash.
            sys.stdout.reconfigure(errors="replace")
        try:
            with refusing_invalid():
                code = asyncio.run(function(*args, **kwargs))
        except Refusal as refusal:
            for fault in refusal.faults:
                tell(f"jurat: {fault}")
            code = NO_VERDICT if isinstance(refusal, Unavailable) else BAD_INPUT
        raise typer.Exit(code or 0)

    return run
