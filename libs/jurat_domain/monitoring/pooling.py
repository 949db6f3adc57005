"""The verdict of all the runs in a window."""

from datetime import datetime, timedelta

from pydantic import Field

from jurat_domain.base import Model
from jurat_domain.comparing.intervals import Interval, rate_interval
from jurat_domain.scoring import WORST_FIRST, Counts, ExecutionVerdict, decide_execution

OVERDUE_SECONDS = 300
"""A run that waits longer than this for its verdict counts as unjudged."""


class Rate(Model):
    counts: Counts
    pass_rate: float | None = Field(None, description="Null without runs.")
    interval: Interval | None = None


class VersionPool(Rate):
    """One agent version's runs in the window."""

    agent_version: int
    verdict: ExecutionVerdict
    ran_at: datetime | None = Field(None, description="The time of the newest.")
    waiting: int = Field(0, description="Runs that are being judged, and are not counted yet.")


class Cause(Model):
    cause: str
    runs: int


class Pool(Model):
    """What a verdict of published runs rests on."""

    window: float = Field(description="In seconds.")
    versions: list[VersionPool] = Field(description="Each version that has runs in the window, the newest first.")
    unjudged: list[Cause] = Field([], description="The commonest causes of the selected version's unjudged runs.")
    paused: str | None = Field(None, description="Why the judge is not being asked.")


class RatePoint(Rate):
    start: datetime
    agent_version: int


class Deployment(Model):
    agent_version: int
    revision: str | None
    at: datetime


class Rates(Model):
    """The pass rate over the window, in equal steps."""

    start: datetime
    end: datetime
    step: float = Field(description="In seconds.")
    points: list[RatePoint] = Field(description="Steps without runs are left out.")
    deployments: list[Deployment]


def rate_of(counts: Counts) -> Rate:
    if not counts.total:
        return Rate(counts=counts)
    return Rate(counts=counts, pass_rate=counts.pass_rate, interval=rate_interval([counts.passed], counts.total, True))


def pool_of(version: int, counts: Counts, passing_rate: float) -> VersionPool:
    verdict = decide_execution([counts], passing_rate, cancelled=False) if counts.total else "none"
    return VersionPool(**vars(rate_of(counts)), agent_version=version, verdict=verdict)


def worst_in_use(latest: VersionPool, came_at: datetime, pool: Pool) -> VersionPool:
    """Choose the version that speaks for `latest`, since after a rollback or beside a canary others serve users too.

    Another is in use if it has run since the latest came, and has not fallen silent for a 288th of the window.
    """
    newest = max((each.ran_at for each in pool.versions if each.ran_at), default=came_at)
    since = max(came_at, newest - timedelta(seconds=pool.window / 288))
    in_use = [each for each in pool.versions if each.ran_at and each.ran_at > since]
    counted = [each for each in (latest, *in_use) if each.counts.total]
    worst = min(counted, key=lambda each: WORST_FIRST.index(each.verdict), default=latest)
    return latest if latest.waiting and not latest.counts.total and worst.verdict == "pass" else worst
