"""What `jurat run` does for a CI job: compare with a baseline, and leave files."""

from pathlib import Path

from jurat_cli import result_files
from jurat_cli.options import NO_VERDICT
from jurat_cli.output import for_people, tell
from jurat_cli.watching import report
from jurat_client import AsyncClient
from jurat_domain.comparing.comparison import Comparison, compare
from jurat_domain.comparing.outcomes import Outcomes
from jurat_domain.comparing.sheet import Sheet
from jurat_domain.execution import Execution
from jurat_domain.refusals import Refusal
from jurat_domain.text import first_few
from jurat_formats import junit, markdown_summary
from jurat_formats.saved_results import dump_results, read_results


class ComparedExecution(Execution):
    comparison: Comparison | None


class Gate:
    def __init__(
        self,
        project: Path,
        baseline: Path | None,
        save: Path | None,
        junit: Path | None,
        summary: Path | None,
        html: Path | None,
    ) -> None:
        """Refuses now what would otherwise fail after the agents are paid for."""
        self._save, self._junit, self._summary, self._html = save, junit, summary, html
        self._baseline = read_results(baseline) if baseline else {}
        taken = {project.resolve(): "the project file"}
        for option, path in (("--save", save), ("--junit", junit), ("--summary", summary), ("--html", html)):
            if path:
                result_files.require_writable(path)
                if other := taken.get(path.resolve()):
                    raise Refusal(f"{option} {path} would overwrite {other}")
                taken[path.resolve()] = f"the file of {option}"
            # Only --save, which comes first, may replace the baseline.
            if baseline:
                taken[baseline.resolve()] = "the baseline"

    async def close(self, client: AsyncClient, ended: list[Execution], as_json: bool) -> int:
        outcomes = [await client.outcomes(e.id) for e in ended] if self._save or self._baseline else []
        compared = {new.execution.experiment: found for new in outcomes if (found := self._compare(new))}
        if self._baseline:
            ended = [ComparedExecution(**vars(e), comparison=compared.get(e.experiment)) for e in ended]
        code = await report(client, ended, as_json)
        if self._baseline:
            code = self._decide(ended, compared, as_json)
        if self._junit:
            suites = [junit.suite(e, [run async for run in client.slots(e.id, limit=1000)]) for e in ended]
            result_files.write(self._junit, junit.document(suites))
        if self._summary:
            parts = [await self._part(client, e, compared.get(e.experiment)) for e in ended]
            result_files.write(self._summary, markdown_summary.document(parts, bool(self._baseline)))
        if self._save:
            result_files.write(self._save, dump_results(outcomes))
        if self._html:
            from jurat_cli.html_report import html_report

            result_files.write(self._html, await html_report(client, ended, compared, bool(self._baseline)))
        return code

    def _decide(self, ended: list[Execution], compared: dict[str, Comparison], as_json: bool) -> int:
        from jurat_cli.comparison_report import comparison_exit_code, print_comparison

        if for_people(as_json):
            for comparison in compared.values():
                print_comparison(comparison)
        codes = {comparison_exit_code(comparison) for comparison in compared.values()}
        # Without a comparison, an experiment that the baseline has must not pass unseen.
        codes |= {NO_VERDICT for e in ended if e.experiment in self._baseline and e.experiment not in compared}
        return 1 if 1 in codes else max(codes, default=NO_VERDICT)

    def _compare(self, new: Outcomes) -> Comparison | None:
        if not self._baseline:
            return None
        if (experiment := new.execution.experiment) not in self._baseline:
            tell(f"{experiment} is not in the baseline, and is not compared")
            return None
        try:
            comparison = compare(Sheet.of(self._baseline[experiment]), Sheet.of(new))
        except Refusal as refusal:
            tell(f"{experiment} cannot be compared with the baseline: {refusal}")
            return None
        tell(f"{experiment} against the baseline: {comparison.outcome}")
        if broken := [scenario for pair in comparison.agents for scenario in pair.broken]:
            tell(f"These passed every repetition and now fail every one: {first_few(broken, 20)}")
        if broken and comparison.outcome == "inconclusive":
            tell("That is too little to call a regression. More scenarios or --repetitions would tell.")
        return comparison

    @staticmethod
    async def _part(client: AsyncClient, execution: Execution, comparison: Comparison | None) -> markdown_summary.Part:
        part = markdown_summary.Part(execution, comparison, [])
        for verdict in ("fail", "none"):
            async for run in client.slots(execution.id, verdict=verdict, limit=markdown_summary.SHOWN):
                part.failures.append(run)
                if len(part.failures) == markdown_summary.SHOWN:
                    return part
        return part
