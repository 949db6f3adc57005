"""Implements `jurat failures`."""

from typing import Annotated

from typer import Option

from jurat_cli.options import Judge, default_judge
from jurat_cli.output import Json, for_people, print_json, tell
from jurat_cli.session import connected
from jurat_cli.tables import say
from jurat_domain.failures.naming import MAX_REASONS
from jurat_domain.failures.patterns import one_line
from jurat_domain.failures.report import Failures, Kind, Naming
from jurat_domain.refusals import Conflict, Forbidden, Refusal, Unavailable
from jurat_domain.text import first_few, shorten
from jurat_formats.failure_notes import GROUPED_BY, notes_on
from jurat_formats.numbers import percent


async def failures(
    experiment: str,
    since: Annotated[str | None, Option(help="Take the runs since then: an age such as 6h or 7d, or a time.")] = None,
    execution: Annotated[str | None, Option(help="Take this execution's runs.")] = None,
    agent: Annotated[str | None, Option(help="Only this agent's runs.")] = None,
    version: Annotated[int | None, Option(help="Only this version's runs.")] = None,
    tag: Annotated[str | None, Option(help="Only the runs with this tag.")] = None,
    limit: Annotated[int, Option(help="The most kinds to list. Smaller ones are summed up as one more.")] = 10,
    judge: Judge = None,
    no_model: Annotated[bool, Option("--no-model", help="Call no model. Remembered names are still used.")] = False,
    rename: Annotated[bool, Option("--rename", help="Name the kinds afresh.")] = False,
    as_json: Json = False,
) -> None:
    """Group failed runs into kinds: the window's if the experiment has published runs, else the last execution's."""
    if no_model and rename:
        raise Refusal("--rename needs a model, so it cannot go with --no-model")
    query = {"since": since, "execution": execution, "agent": agent, "version": version, "tag": tag, "limit": limit}
    async with connected() as client:
        report = await client.failures(experiment, **query)
    if rename or (report.unnamed and not no_model):
        tell(f"Naming the failures from up to {MAX_REASONS} of the judge's reasons. --no-model skips this.")
        try:
            async with connected("work") as client:
                request = query | {"judge": judge, "default_judge": default_judge(), "rename": rename}
                report = await client.name_failures(experiment, **request)
        except (Conflict, Forbidden, Unavailable) as refusal:
            report.naming = Naming(model=None, problem=str(refusal))
    if for_people(as_json):
        _print_report(report)
    else:
        print_json(report)
    for note in notes_on(report):
        tell(note)


def _print_report(report: Failures) -> None:
    if report.execution:
        scope = f"in the execution {report.execution}"
    elif report.since:
        scope = f"since {report.since.astimezone():%Y-%m-%d %H:%M}"
    else:
        say(f"No execution of '{report.experiment}' has ended yet.")
        return
    say(f"{report.experiment}: {report.failures:,} of {report.counts.total:,} runs failed {scope}.\n", "bold")
    for kind in report.kinds:
        _print_kind(kind, report.failures)


def _print_kind(kind: Kind, failures: int) -> None:
    say(f"{kind.count:,} ({percent(100 * kind.count / failures)}%)  {kind.name}", "bold")
    details = [GROUPED_BY[kind.grouped_by], _counted(kind.versions), _counted(kind.evaluations)]
    say("  " + " · ".join(filter(None, details)), "dim")
    for example in kind.examples:
        say(f"  {example.run_id}  {shorten(one_line(example.reason), 160)}")
    say("")


def _counted(counts: dict[str, int]) -> str:
    return first_few([f"{name} ({count:,})" for name, count in counts.items()])
