"""Reports the end of `jurat run`, and writes its result files."""

from collections.abc import Iterable
from pathlib import Path

from jurat_cli import result_files, suspects
from jurat_cli.baseline import compare_with
from jurat_cli.comparison_report import print_answer, print_details
from jurat_cli.invocation import NO_VERDICT
from jurat_cli.output import for_people, print_json_list, tell
from jurat_cli.report import ReportedExecution, not_passed, print_execution, report, tell_stops
from jurat_client import AsyncClient
from jurat_domain.comparing.comparison import Comparison
from jurat_domain.comparing.outcomes import Outcomes
from jurat_domain.execution import Execution
from jurat_domain.refusals import Refusal
from jurat_domain.text import first_few
from jurat_formats import junit, markdown_summary, tag_tables
from jurat_formats.saved_results import dump_results, read_results


class ComparedExecution(ReportedExecution):
    comparison: Comparison | None


class RunOutputs:
    def __init__(
        self,
        project: Path,
        baseline: Path | None,
        save: Path | None,
        junit: Path | None,
        summary: Path | None,
        html: Path | None,
    ) -> None:
        """Check the paths before the run costs any money."""
        self._save, self._junit, self._summary, self._html = save, junit, summary, html
        self._baseline = read_results(baseline) if baseline else None
        taken = {project.resolve(): "the project file"}
        for option, path in (("--save", save), ("--junit", junit), ("--summary", summary), ("--html", html)):
            if path:
                result_files.require_writable(path)
                if other := taken.get(path.resolve()):
                    raise Refusal(f"{option} {path} would overwrite {other}")
                taken[path.resolve()] = f"the file of {option}"
            # Protect the baseline only from here on, since --save (the first option) may replace it.
            if baseline:
                taken[baseline.resolve()] = "the baseline"

    async def report(self, client: AsyncClient, ended: list[Execution], as_json: bool, is_partial: bool) -> int:
        """Print and write the results, and return the exit code. `is_partial` says that scenarios were selected."""
        comparing = self._baseline is not None
        outcomes = [await client.outcomes(e.id) for e in ended] if self._save or comparing else []
        compared = {}
        if self._baseline is not None:
            compared = await compare_with(self._baseline, client, outcomes)
            code = await _report_comparisons(client, ended, compared, as_json)
            if absent := sorted(self._baseline.keys() - {execution.experiment for execution in ended}):
                tell(f"In the baseline, but not run: {first_few(absent, 20)}")
        else:
            code = await report(client, ended, as_json)
        if self._junit:
            suites = [junit.suite(e, [run async for run in client.slots(e.id, limit=1000)]) for e in ended]
            result_files.write(self._junit, junit.document(suites))
        if self._summary:
            parts = [await _summary_part(client, e, compared.get(e.experiment)) for e in ended]
            result_files.write(self._summary, markdown_summary.document(parts, comparing))
        if self._save and not _save_baseline(self._save, outcomes, compared, is_partial):
            code = code or NO_VERDICT
        if self._html:
            from jurat_cli.html_report import html_report  # Slow to import.

            result_files.write(self._html, await html_report(client, ended, compared, comparing))
        return code


def _save_baseline(path: Path, outcomes: list[Outcomes], compared: dict[str, Comparison], is_partial: bool) -> bool:
    """Save and return True, unless results are incomplete: a later run would take the gaps for old failures."""
    for each in outcomes:
        comparison = compared.get(each.execution.experiment)
        inconclusive = "could not be compared to the end" if comparison and comparison.cannot_tell else None
        if fault := each.unfit_as_baseline or inconclusive:
            tell(f"{path} is left as it was, because {each.execution.experiment} {fault}.")
            return False
    if is_partial and (lost := _saved_in_full(path) - _run_in_full(outcomes)):
        tell(f"{path} is left as it was, because it has all scenarios of {min(lost)}, and this run has not.")
        return False
    result_files.write(path, dump_results(outcomes))
    return True


def _saved_in_full(path: Path) -> set[str]:
    try:
        return _run_in_full(read_results(path).values())
    except Refusal:  # There is no baseline to lose.
        return set()


def _run_in_full(outcomes: Iterable[Outcomes]) -> set[str]:
    return {each.execution.experiment for each in outcomes if each.execution.all_scenarios}


async def _report_comparisons(
    client: AsyncClient, ended: list[Execution], compared: dict[str, Comparison], as_json: bool
) -> int:
    comparisons = sorted(compared.values(), key=lambda found: (found.outcome != "regressed", not found.cannot_tell))
    evidence = [(comparison, await suspects.evidence(client, comparison)) for comparison in comparisons]
    if for_people(as_json):
        for comparison in comparisons:
            print_answer(comparison)
        explained = {comparison.new for comparison, lines in evidence if lines}
        for execution in ended:
            await print_execution(client, execution, with_failures=execution.id not in explained)
        for comparison, lines in evidence:
            print_details(comparison, lines)
        # Repeat the answers, which have scrolled away by now.
        for comparison in comparisons:
            print_answer(comparison)
    else:
        for comparison, lines in evidence:
            suspects.tell_answer(comparison, lines)
        tell_stops(ended)
        print_json_list(
            [await ComparedExecution.fetch(client, e, comparison=compared.get(e.experiment)) for e in ended]
        )
    for execution in ended:
        if execution.experiment not in compared:
            tell(f"{execution.experiment} is not in the baseline, and passes by itself.")
    return suspects.exit_code(comparisons)


async def _summary_part(
    client: AsyncClient, execution: Execution, comparison: Comparison | None
) -> markdown_summary.Part:
    explained = await suspects.worst_runs(client, comparison) if comparison else []
    failures = await not_passed(client, execution, markdown_summary.SHOWN)
    tags = await client.tags(execution.id, tag_tables.SHOWN)
    return markdown_summary.Part(execution, comparison, explained, failures, tags)
