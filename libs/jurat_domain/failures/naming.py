"""What a model is given to name, and what it gives back."""

from collections import Counter, defaultdict

from pydantic import Field

from jurat_domain.base import Model
from jurat_domain.experiment import Judge
from jurat_domain.failures.causes import failed_results
from jurat_domain.failures.grouping import Tally, Unpassed
from jurat_domain.failures.patterns import both_ends, one_line
from jurat_domain.run import Run
from jurat_domain.usage import Usage

MAX_REASONS = 300
"""The most distinct reasons that one request pays for."""
MAX_SECONDS = 900
_MAX_KNOWN_KINDS = 12
_REASON_LENGTH = 400


class ReasonsToSort(Model):
    judge: Judge
    reasons: list[str]
    known_kinds: list[str]


class SortedReasons(Model):
    kinds: dict[int, str | None] = Field(default_factory=dict)
    """By index into the reasons. None if a reason fits no kind. One that the model did not get to is absent."""
    usage: Usage = Field(default_factory=Usage)
    problem: str | None = None


def choose_reasons(tally: Tally, rename: bool) -> list[list[Unpassed]]:
    """Choose the reasons to sort, and return the runs of each, the newest first.

    The most frequent reasons come first. Among equals the digest decides, which makes a fair sample.
    """
    runs_by_reason = defaultdict(list)
    for run in tally.having("reason") if rename else tally.unnamed():
        runs_by_reason[run.key].append(run)
    chosen = sorted(runs_by_reason, key=lambda reason: (-len(runs_by_reason[reason]), reason))[:MAX_REASONS]
    return [sorted(runs_by_reason[reason], reverse=True) for reason in chosen]


def known_kinds(tally: Tally) -> list[str]:
    """List the largest kinds that have a name already, so that new reasons can join them."""
    sizes = Counter(name for run in tally.having("reason") if (name := tally.names.get(run.key)))
    return [name for name, _ in sizes.most_common(_MAX_KNOWN_KINDS)]


def reason_to_show(run: Run) -> str:
    """Give the evaluation's id and the judge's reason."""
    result = failed_results(run)[0]
    return f"({result.id}) {both_ends(one_line(result.reasoning), _REASON_LENGTH)}"
