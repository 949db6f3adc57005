"""Finds the scenarios that did not pass last time, for a launch with `failed`.

Each scenario has a last time of its own for each agent, so a partial run hides no earlier failure.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from jurat_domain.execution import Execution
from jurat_domain.experiment import Experiment
from jurat_domain.plan import PinnedAgent
from jurat_domain.standing import full_selector, is_full_run
from jurat_domain.text import first_few


class PastExecution(NamedTuple):
    execution: Execution
    scenarios: Sequence[str]
    digests: Sequence[str]
    passed_slots: frozenset[int]
    decided_slots: frozenset[int]


def positions_of(agent: PinnedAgent, execution: Execution) -> list[int]:
    """Find the agent in an earlier execution: under the same selector, or in the same version."""
    return [
        position
        for position, then in enumerate(execution.agents)
        if full_selector(then.selector) == full_selector(agent.selector)
        or (then.id, then.version) == (agent.id, agent.version)
    ]


def supersedes_earlier(execution: Execution) -> bool:
    """Whether it ran every scenario anew, so that no execution before it matters for its agents."""
    return is_full_run(execution) and execution.parent is None


@dataclass
class _LastResults:
    """One agent's last result for each scenario."""

    not_passed: dict[str, datetime] = field(default_factory=dict)
    """When the agent ran, by scenario id."""
    passed: dict[str, str] = field(default_factory=dict)
    """The digest that passed, by scenario id."""

    def apply(self, past: PastExecution, positions: list[int]) -> None:
        """Take in a later execution. Any run can add a failure, but not every run can clear one."""
        ran_at = past.execution.ran_at
        may_clear = not past.execution.confirms and not past.execution.bypasses_runner
        for scenario, digest, has_passed in _results(past, positions):
            failed_at = self.not_passed.get(scenario, ran_at)
            if not has_passed:
                self.not_passed[scenario] = max(failed_at, ran_at)
            elif may_clear and failed_at <= ran_at:  # A rejudge or a retry may hold runs older than the failure.
                self.not_passed.pop(scenario, None)
                self.passed[scenario] = digest


def _results(past: PastExecution, positions: list[int]) -> Iterator[tuple[str, str, bool]]:
    """Yield (scenario, digest, whether all its runs passed). Skip a scenario whose result is still open."""
    repetitions = past.execution.repetitions
    width = repetitions * len(past.execution.agents)
    offsets = [position * repetitions + n for position in positions for n in range(repetitions)]
    has_ended = past.execution.status != "running"
    for row, (scenario, digest) in enumerate(zip(past.scenarios, past.digests, strict=True)):
        not_passed = {row * width + offset for offset in offsets} - past.passed_slots
        if not not_passed:
            yield scenario, digest, True
        elif has_ended or not not_passed.isdisjoint(past.decided_slots):
            yield scenario, digest, False


@dataclass
class Repeat:
    """An experiment's selected scenarios, by what became of them last time."""

    experiment: str
    not_passed: list[str] = field(default_factory=list)
    new_or_changed: list[str] = field(default_factory=list)
    passed: list[str] = field(default_factory=list)
    never_run: list[str] = field(default_factory=list)
    """Those that every earlier execution left out."""

    @property
    def to_run(self) -> list[str]:
        return self.not_passed + self.new_or_changed

    @property
    def has_last_time(self) -> bool:
        return bool(self.to_run or self.passed)

    def describe(self) -> str:
        if not self.has_last_time:
            return f"{self.experiment} has no earlier result by these agents, so it is left out."
        reasons = []
        if self.not_passed:
            reasons.append(f"{len(self.not_passed):,} did not pass last time")
        if self.new_or_changed:
            reasons.append(f"{len(self.new_or_changed):,} new or changed since")
        text = f"Nothing failed last time in {self.experiment}, so there is nothing to run."
        if reasons:
            text = f"Scenarios of {self.experiment} to run: {', '.join(reasons)}."
        return f"{text} Never run, and left out: {first_few(self.never_run)}." if self.never_run else text


def repeat_of(
    experiment: Experiment, selected: Sequence[str], agents: Sequence[PinnedAgent], history: Sequence[PastExecution]
) -> Repeat:
    """Sort the selected scenarios by their last results. `history` has these agents' executions, oldest first."""
    by_agent = []
    for agent in agents:
        by_agent.append(results := _LastResults())
        for past in history:
            if positions := positions_of(agent, past.execution):
                results.apply(past, positions)
    # Once all scenarios have been launched, one that lacks a result was added since, or its agent was.
    had_all = any(past.execution.all_scenarios and not past.execution.bypasses_runner for past in history)
    digests = dict(zip(experiment.scenario_ids(), experiment.scenario_digests(), strict=True))
    repeat = Repeat(experiment.id)
    for scenario in selected:
        if any(scenario in results.not_passed for results in by_agent):
            repeat.not_passed.append(scenario)
        elif all(results.passed.get(scenario) == digests[scenario] for results in by_agent):
            repeat.passed.append(scenario)
        elif had_all or any(scenario in results.passed for results in by_agent):
            repeat.new_or_changed.append(scenario)
        else:
            repeat.never_run.append(scenario)
    return repeat
