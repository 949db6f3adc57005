"""The daily limit on what judging published runs may cost."""

from datetime import date

from jurat_domain.events import JudgeSpent
from jurat_domain.usage import Usage


def spent_on(day: date, last: JudgeSpent | None) -> Usage:
    return last.usage if last and last.day == day else Usage()


def why_paused(spent: Usage, limit: float) -> str | None:
    if spent.unpriced:
        return "judging is paused until midnight UTC, as max_daily_cost needs the judge's price: set JURAT_PRICES"
    if (spent.cost or 0) >= limit:
        return f"judging is paused until midnight UTC, as it has reached the max_daily_cost of ${limit:g}"
    return None
