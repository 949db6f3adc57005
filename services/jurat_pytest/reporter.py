"""Writes each pair's result as soon as its runs are decided, so that tests end one by one and `-x` saves work."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from time import monotonic

from jurat_client import AsyncClient
from jurat_domain.execution import Execution
from jurat_domain.plan import agent_position, split_run_id
from jurat_domain.refusals import Refusal
from jurat_domain.run import Run
from jurat_pytest.pairs import Pair, PairResult

_SHORTEST_PAUSE = 0.2
_PAUSE_PER_SECOND_OF_READING = 10


class Reporter:
    def __init__(self, results: Path) -> None:
        self._results = results
        self._reported: set[Pair] = set()

    def report_refusal(self, pairs: Iterable[Pair], refusal: Refusal) -> None:
        self._write([PairResult.unjudged(pair, str(refusal)) for pair in pairs])

    async def report_ended(self, client: AsyncClient, file: Path, execution: Execution) -> None:
        runs_by_pair = await _runs_by_pair(client, file, execution)
        self._write([PairResult.of(pair, execution, runs) for pair, runs in runs_by_pair.items()])

    async def report_while_running(self, client: AsyncClient, file: Path, execution_id: str) -> None:
        """Leave a refusal to whoever waits for the execution, who meets it too."""
        seen = 0
        pause = _SHORTEST_PAUSE
        with suppress(Refusal):
            while (execution := await client.execution(execution_id, wait=pause)).status == "running":
                if execution.counts.decided > seen:
                    seen, began = execution.counts.decided, monotonic()
                    await self._report_decided(client, file, execution)
                    pause = min(30, _SHORTEST_PAUSE + _PAUSE_PER_SECOND_OF_READING * (monotonic() - began))
            await self.report_ended(client, file, execution)

    async def _report_decided(self, client: AsyncClient, file: Path, execution: Execution) -> None:
        runs_by_pair = await _runs_by_pair(client, file, execution)
        decided = {pair: runs for pair, runs in runs_by_pair.items() if all(map(_speaks_for_itself, runs))}
        # Hold the last results back until the execution has ended, or pytest would finish first and cancel it.
        if len(decided) < len(runs_by_pair):
            self._write([PairResult.of(pair, execution, runs) for pair, runs in decided.items()])

    def _write(self, results: list[PairResult]) -> None:
        with self._results.open("a", encoding="utf-8") as file:
            for result in results:
                if result.pair not in self._reported:
                    self._reported.add(result.pair)
                    file.write(result.model_dump_json() + "\n")


def _speaks_for_itself(run: Run) -> bool:
    """Whether a run is decided. Why one was cancelled is known only when its execution has ended."""
    return run.verdict is not None and run.reason != "cancelled"


async def _runs_by_pair(client: AsyncClient, file: Path, execution: Execution) -> dict[Pair, list[Run]]:
    runs_by_pair: dict[Pair, list[Run]] = {}
    async for run in client.slots(execution.id):
        # Go by position, since two selectors such as `bot` and `bot@prod` may name the same version.
        position = agent_position(split_run_id(run.run_id)[1], execution.repetitions, len(execution.agents))
        pair = Pair(file, execution.experiment, run.scenario, execution.agents[position].selector)
        runs_by_pair.setdefault(pair, []).append(run)
    return runs_by_pair
