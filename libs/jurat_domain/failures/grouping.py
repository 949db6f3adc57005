"""Count runs by kind. A model only supplies names for reasons, so it can neither lose a run nor add one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from jurat_domain.failures.causes import Outcome, reason_of
from jurat_domain.failures.patterns import both_ends
from jurat_domain.failures.report import Example, GroupedBy, Kind
from jurat_domain.run import Run
from jurat_domain.scoring import Counts

EXAMPLES = 3
_EXAMPLE_LENGTH = 500

Names = Mapping[str, str | None]
"""The kind of each reason that a model has sorted, by the reason's digest. None if it fitted no kind."""


class Unpassed(NamedTuple):
    """A run that has not passed, with its `Cause`."""

    position: int
    """Identifies the run. A newer run has a higher one."""
    version: str
    outcome: Outcome
    key: str
    evaluations: Sequence[str]


class Group(NamedTuple):
    grouped_by: GroupedBy
    name: str
    runs: list[Unpassed]

    def examples(self) -> list[int]:
        return sorted((run.position for run in self.runs), reverse=True)[:EXAMPLES]

    def as_kind(self, runs: Mapping[int, Run]) -> Kind:
        """Describe the group. `runs` holds its examples, except any that were deleted meanwhile."""
        examples = [runs[position] for position in self.examples() if position in runs]
        return Kind(
            name=self.name,
            grouped_by=self.grouped_by,
            count=len(self.runs),
            versions=_tally(run.version for run in self.runs),
            evaluations=_tally(chain.from_iterable(run.evaluations for run in self.runs)),
            examples=[
                Example(run_id=run.run_id, scenario=run.scenario, reason=both_ends(reason_of(run), _EXAMPLE_LENGTH))
                for run in examples
            ],
        )


@dataclass(frozen=True)
class Tally:
    """The runs of a window or an execution."""

    passed: int
    unpassed: list[Unpassed]
    names: Names

    def having(self, outcome: Outcome) -> list[Unpassed]:
        return [run for run in self.unpassed if run.outcome == outcome]

    def counts(self) -> Counts:
        outcomes = Counter(run.outcome for run in self.unpassed)
        return Counts(
            total=self.passed + len(self.unpassed),
            passed=self.passed,
            failed=outcomes["check"] + outcomes["rule"] + outcomes["reason"],
            agent_faults=outcomes["fault"],
            unjudged=outcomes["unjudged"],
        )

    def unjudged(self) -> dict[str, int]:
        return _tally(run.key for run in self.having("unjudged"))

    def unnamed(self) -> list[Unpassed]:
        return [run for run in self.having("reason") if run.key not in self.names]

    def groups(self, limit: int) -> list[Group]:
        """Group the failures, the largest group first. Those past `limit` are joined into one more."""
        members: dict[tuple[GroupedBy, str], list[Unpassed]] = defaultdict(list)
        for run in self.unpassed:
            if kind := self._kind_of(run):
                members[kind].append(run)
        groups = [Group(grouped_by, name, runs) for (grouped_by, name), runs in members.items()]
        groups.sort(key=lambda group: (-len(group.runs), group.name))
        rest = groups[limit:]
        if len(rest) < 2:
            return groups
        runs = [run for group in rest for run in group.runs]
        return [*groups[:limit], Group("rest", f"{len(rest):,} smaller kinds", runs)]

    def _kind_of(self, run: Unpassed) -> tuple[GroupedBy, str] | None:
        match run.outcome:
            case "fault" | "check" | "rule":
                return run.outcome, run.key
            case "reason" if name := self.names.get(run.key):
                return "model", name
            case "reason":
                return "evaluation", f"Failed '{run.evaluations[0]}'"
        return None


def _tally(values: Iterable[str]) -> dict[str, int]:
    return dict(Counter(values).most_common())
