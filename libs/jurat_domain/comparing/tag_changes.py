"""How one agent's pass rate moved for each tag. It informs, and decides no outcome."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

from pydantic import Field

from jurat_domain.base import Model
from jurat_domain.comparing.columns import Column
from jurat_domain.comparing.table import OutcomeKey
from jurat_domain.scoring import Counts

_UNTAGGED: Sequence[str | None] = (None,)


class TagChange(Model):
    """Both sides count the same scenarios: those that are unchanged, and have the tag in the new execution."""

    tag: str | None = Field(description="Null for the scenarios that have no tag.")
    base: Counts
    new: Counts
    base_pass_rate: float | None = Field(description="Over all slots, the unjudged included. Null if there are none.")
    new_pass_rate: float | None
    difference: float | None = Field(description="Percentage points, new minus base.")
    without_base: Counts = Field(description="The slots of the tag's new and changed scenarios.")


def tag_changes(before: Column, after: Column, without_base: Column) -> list[TagChange]:
    """List the change for each tag: the worst first, and the untagged scenarios last."""
    tags = after.table.tags
    if not any(tags):
        return []
    paired_tags = [tags[scenario] for scenario in after.scenarios]
    base, new = _marks_by_tag(before, paired_tags), _marks_by_tag(after, paired_tags)
    alone = _marks_by_tag(without_base, [tags[scenario] for scenario in without_base.scenarios])
    count = cache(_count)  # Among thousands of tags, most have the same few outcomes.
    changes = [
        _change(tag, count(tuple(base[tag])), count(tuple(new[tag])), count(tuple(alone[tag])))
        for tag in new.keys() | alone.keys()
    ]
    return sorted(changes, key=_worst_first)


def _marks_by_tag(column: Column, tags_by_row: Sequence[Sequence[str]]) -> dict[str | None, list[OutcomeKey]]:
    marks: dict[str | None, list[OutcomeKey]] = defaultdict(list)
    for cell, tags in zip(column.cells, tags_by_row, strict=True):
        for tag in tags or _UNTAGGED:
            marks[tag] += column.table.marks[cell]
    return marks


def _count(marks: tuple[OutcomeKey, ...]) -> Counts:
    counts = Counts(total=len(marks))
    for mark, times in Counter(marks).items():
        counts.count(mark.verdict, mark.reason, times)
    return counts


def _change(tag: str | None, base: Counts, new: Counts, without_base: Counts) -> TagChange:
    return TagChange(
        tag=tag,
        base=base,
        new=new,
        base_pass_rate=base.pass_rate if base.total else None,
        new_pass_rate=new.pass_rate if new.total else None,
        difference=new.pass_rate - base.pass_rate if new.total else None,
        without_base=without_base,
    )


def _worst_first(change: TagChange) -> tuple[bool, bool, bool, float, float, str]:
    """Sort the tags that fell, then those that rose, then the rest by how much of them passes now."""
    difference = change.difference or 0
    passing = (change.new.passed + change.without_base.passed) / (change.new.total + change.without_base.total)
    return change.tag is None, difference >= 0, difference == 0, -abs(difference), passing, change.tag or ""
