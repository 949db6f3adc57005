"""Implements `jurat calibrate`."""

import sys
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.progress import Progress
from typer import Argument, Option

from jurat_cli.invocation import NO_VERDICT
from jurat_cli.options import Patience
from jurat_cli.output import Json, print_one
from jurat_domain.experiment import Judge
from jurat_domain.judging.calibration import Calibration
from jurat_domain.refusals import Refusal
from jurat_domain.text import parse_json
from jurat_formats.documents import read_text
from jurat_formats.labelled import read_labelled
from jurat_formats.numbers import tokens_and_cost
from jurat_formats.project_file import errors_in_file
from jurat_judge import calibration

SELF_TEST = Path(__file__).parents[1] / "self_test.jsonl"


async def calibrate(
    judge: Annotated[list[str], Option(envvar="JURAT_JUDGE", help="As provider/model. Several vote together.")],
    file: Annotated[Path | None, Argument(help="Labelled runs in JSON Lines. Default: a small self-test.")] = None,
    votes: Annotated[int, Option(help="How often each model is asked.")] = 1,
    window: Annotated[int | None, Option(help="The model's context window, in tokens.")] = None,
    parameters: Annotated[str, Option(help="Parameters for the model, as a JSON object.")] = "{}",
    concurrency: Annotated[int, Option(min=1, max=500, help="Rows to judge at once.")] = 4,
    patience: Patience = 60,
    as_json: Json = False,
) -> int:
    """Measure a judge on labelled runs, with this shell's keys. Exits 3 if it stops early or no row is judged."""
    file = file or SELF_TEST
    with errors_in_file(file):
        rows = read_labelled(read_text(file))
    try:
        sent = parse_json(parameters)
    except ValueError as error:
        raise Refusal(f"--parameters is not JSON: {error}") from None
    panel = Judge(model=judge[0], others=judge[1:], votes=votes, window=window, parameters=sent)
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Judging", total=len(rows))
        result = await calibration.calibrate(rows, panel, concurrency, patience, lambda: bar.advance(task))
    print_one(result, as_json, _describe)
    return NO_VERDICT if result.stopped or result.errors == result.rows else 0


def _describe(result: Calibration) -> str:
    kinds = {"passed": "false pass", "failed": "false fail", "error": "error"}
    lines = [f"{r.id}: {kinds[r.result.outcome]}\n  {r.criterion}\n  {r.result.reasoning}\n" for r in result.wrong]
    low, high = result.interval
    wrong = f"false passes {result.false_passes}, false fails {result.false_fails}, errors {result.errors}"
    accuracy = f"Balanced accuracy {result.balanced_accuracy:.1f}% (95% interval {low:.1f} to {high:.1f})"
    lines += [f"{result.rows} rows: {wrong}", accuracy, tokens_and_cost(result.usage)]
    if result.stopped:
        lines.append(f"The other rows were not judged: {result.stopped}")
    return "\n".join(lines)
