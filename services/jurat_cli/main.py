"""Lists the commands, and imports only the invoked one, for a quick start."""

import atexit
import gc
import os
import signal
from typing import Any

from typer.core import TyperCommand, TyperGroup

from jurat_stack.fork_server import fork_server
from jurat_stack.location import STACK_FILE, home_path

SUMMARIES = {
    "init": "Write a starter project that runs.",
    "run": "Apply a project file, run it, and show the verdict.",
    "apply": "Save the agents, experiments and schedules of a project file.",
    "schema": "Print the schema of a project file, the HTTP API or the bus.",
    "calibrate": "Measure a judge on labelled runs.",
    "import": "Add scenarios to an experiment from a table or a document.",
    "generate": "Write test cases from an agent's system prompt and tools.",
    "lint": "Flag evaluations that will tell little, and suggest repairs.",
    "up": "Keep the embedded stack and the web app running.",
    "env": "Print how to reach the running stack.",
    "serve": "Run a service against JURAT_NATS_URL and JURAT_POSTGRES_URL.",
    "rebuild": "Drop the read models and build them again from the log.",
    "provision": "Make the streams, queues and tables.",
    "doctor": "Check the servers, services, sandbox and model keys.",
    "backup": "Save the log of the home, or of JURAT_NATS_URL, in one file.",
    "restore": "Bring a backup into an empty home or log.",
    "executions": "Launch, follow and read executions.",
    "runs": "Read single runs, judge recorded ones, and make tests of them.",
    "verdicts": "Read standing verdicts.",
    "failures": "Group failed runs into kinds, to see what goes wrong most.",
    "schedules": "List, pause, run and delete schedules. `jurat apply` saves them.",
    "experiments": "List, show and export experiments.",
    "labels": "Say whether the judge was right, and see how often it is.",
    "agents": "List agents and their versions, and move or remove labels.",
    "events": "Publish events, follow them, and see which were rejected.",
    "keys": "Make, list, change and revoke API keys.",
    "logins": "Make, list and revoke logins to the embedded stack's bus.",
    "webhooks": "Make, list and delete webhooks, and see what was delivered.",
}
# The module of each command whose name differs from its module's.
MODULES = {
    "import": "scenarios",
    "generate": "scenarios",
    "rebuild": "up",
    "serve": "servers",
    "backup": "backups",
    "restore": "backups",
}
WITHOUT_STACK = ("init", "schema", "calibrate", "lint", "env", "serve", "provision", "doctor", "backup")


class LazyGroup(TyperGroup):
    """Swaps a placeholder for the real command when it is invoked."""

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        _, _, rest = super().resolve_command(ctx, args)
        if args[0] not in WITHOUT_STACK and "--help" not in rest:
            prepare_stack()
        from jurat_cli.invocation import load_command, load_settings  # Imported late to keep `jurat --help` fast.

        name = args[0]
        command = load_command(name, MODULES.get(name, name), SUMMARIES[name])
        load_settings(name, command, rest)
        return name, command, rest


def prepare_stack() -> None:
    """Begin to load the services while the command loads, unless a server or a running stack will do the work."""
    if not os.environ.get("JURAT_URL") and not os.path.exists(home_path() / STACK_FILE):  # noqa: PTH110
        fork_server.start()


def main() -> None:
    # Let `kill -INT` cancel a background job, which a shell starts with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Collect garbage less often: Jurat makes millions of objects, but few cycles.
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)  # Skips a last collection of every object at exit.
    jurat = LazyGroup(
        help="Tells whether a change made your AI agent better or worse.",
        commands=[TyperCommand(name, help=summary) for name, summary in SUMMARIES.items()],
        no_args_is_help=True,
        rich_markup_mode=None,
    )
    jurat(prog_name="jurat")
