"""Labelling results, and what there is to review."""

from collections.abc import AsyncIterator

from jurat_client.transport import Transport, path_of, validated
from jurat_domain.judging.calibration import LabelledRun
from jurat_domain.judging.review import Agreement, FailingEvaluation, LabelRequest, ResultQuery, RunResult
from jurat_domain.run import PlacedResult


class Labels(Transport):
    async def set_label(self, run: str, evaluation: str, *, right: bool, note: str | None = None) -> PlacedResult:
        """Say whether the result is right. It replaces any earlier label, and changes no verdict."""
        body = validated(LabelRequest, right=right, note=note).model_dump_json()
        return await self._send("PUT", _label(run, evaluation), PlacedResult, content=body)

    async def clear_label(self, run: str, evaluation: str) -> PlacedResult:
        return await self._send("DELETE", _label(run, evaluation), PlacedResult)

    def agreement(self, experiment: str) -> AsyncIterator[Agreement]:
        """Each evaluation that has labels, the most often wrong first."""
        return self._pages(path_of("experiments", experiment, "agreement"), Agreement)

    def failing_evaluations(self, experiment: str) -> AsyncIterator[FailingEvaluation]:
        """The most failures first."""
        return self._pages(path_of("experiments", experiment, "failing-evaluations"), FailingEvaluation)

    def results_to_review(self, experiment: str, query: ResultQuery | None = None) -> AsyncIterator[RunResult]:
        """Those that failed, had a split vote or have a label. Newest first."""
        return self._pages(path_of("experiments", experiment, "review"), RunResult, query)

    def labelled_runs(self, experiment: str) -> AsyncIterator[LabelledRun]:
        """The lines of a calibration file."""
        return self._pages(path_of("experiments", experiment, "labelled-runs"), LabelledRun)


def _label(run: str, evaluation: str) -> str:
    return path_of("runs", run, "evaluations", evaluation, "label")
