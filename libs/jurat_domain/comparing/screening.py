"""Finding the scenarios that may be broken."""

from collections.abc import Iterator, Sequence
from functools import cache

from jurat_domain.comparing.breaks import ONE_PASS, Thresholds, assess, is_suspect, thresholds_for
from jurat_domain.comparing.columns import Column
from jurat_domain.comparing.intervals import NO_RUNS, Tally
from jurat_domain.comparing.suspects import Share, Suspect

_ORDER = {"broken": 0, "unconfirmed": 1, "flaky": 2}


def screen(paired: Sequence[tuple[Column, Column]], alone: Sequence[Column]) -> tuple[list[Suspect], Thresholds]:
    """Find the suspects, the worst first, among the new columns that have a base and those that have none."""
    columns = [(base.with_confirming(), new) for base, new in paired]
    thresholds = thresholds_for(
        (before, after.tally)
        for bases, new in columns
        for before, after in zip(bases, new.repetitions, strict=True)
        if before.runs and after.tally.runs
    )
    columns += [([NO_RUNS] * len(new.repetitions), new) for new in alone]
    # One version may stand in two columns, under two selectors.
    found = {(each.agent, each.scenario): each for column in columns for each in _suspects(*column, thresholds)}
    return sorted(found.values(), key=lambda suspect: (_ORDER[suspect.status], not suspect.new.runs)), thresholds


def _suspects(bases: Sequence[Tally], new: Column, thresholds: Thresholds) -> Iterator[Suspect]:
    share = cache(Share.of)
    passes_anyway = new.sheet.execution.verdict == "pass"
    for row, (base, repetitions) in enumerate(zip(bases, new.repetitions, strict=True)):
        tally = repetitions.tally
        suspected = is_suspect(base, tally) if base.runs else tally.passed == 0 and not passes_anyway
        since = tally.plus(new.confirming(row)) if suspected else tally
        # A scenario that was unjudged, and then only passed, has never failed.
        if not suspected or 0 < since.passed == since.runs:
            continue
        status, needed = assess(base if base.runs else ONE_PASS, tally, new.confirming(row), thresholds)
        yield Suspect(
            scenario=new.scenario(row),
            agent=new.label,
            status=status,
            base=share(base) if base.runs else None,
            new=share(tally),
            confirming=share(new.confirming(row)),
            failures_needed=needed,
            evaluations=repetitions.failed_in_worst,
            run=new.failed_run(row),
            cost=new.mean_cost(row),
        )
