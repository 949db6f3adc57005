"""Counts the published runs of one experiment and agent."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from asyncpg import Record

from jurat_domain.monitoring.monitor import Monitor
from jurat_domain.monitoring.pooling import OVERDUE_SECONDS, Cause, RatePoint, VersionPool, pool_of, rate_of
from jurat_domain.pages import ExperimentSummary
from jurat_domain.run import Run
from jurat_domain.scoring import Counts
from jurat_domain.stored import read_stored
from jurat_views.queries import Queries
from jurat_views.rows import document


class Passes(NamedTuple):
    """What a version's passes were judged by."""

    digests: set[str]
    """The starts of scenario digests."""
    executions: list[str]
    """One for each judge."""


@dataclass(frozen=True)
class Window:
    queries: Queries
    experiment: str
    agent: str
    end: datetime
    seconds: float

    @property
    def start(self) -> datetime:
        return self.end - timedelta(seconds=self.seconds)

    async def newest_execution(self) -> str | None:
        """Name the execution of the newest run, even if that is older than the window."""
        return next((row["execution"] for row in await self._rows("newest_pooled")), None)

    async def versions(self, passing_rate: float) -> dict[int, tuple[VersionPool, Passes]]:
        by_version: defaultdict[int, list[Record]] = defaultdict(list)
        for row in await self._rows("pooled_counts", overdue=self.end - timedelta(seconds=OVERDUE_SECONDS)):
            by_version[row["agent_version"]].append(row)
        return {
            version: _pool(version, by_version[version], passing_rate) for version in sorted(by_version, reverse=True)
        }

    async def unjudged_causes(self, version: int) -> list[Cause]:
        return [Cause(**row) for row in await self._rows("unjudged_causes", version=version)]

    async def base_of(self, version: int) -> tuple[int, Counts] | None:
        """Count the last window of the version that was in use before this one."""
        rows = await self._rows("base_counts", version=version, before=self.end, window=timedelta(seconds=self.seconds))
        return (rows[0]["agent_version"], _counts(_tally(rows))) if rows else None

    async def not_passed(self, most: int) -> list[Run]:
        """List the newest runs that failed or are unjudged."""
        return [document(Run, row) for row in await self._rows("newest_not_passed", most=most)]

    async def first_run_at(self) -> datetime | None:
        return next((row["at"] for row in await self._rows("oldest_pooled")), None)

    async def rates(self, since: datetime, step: timedelta) -> list[RatePoint]:
        steps: defaultdict[tuple[datetime, int], list[Record]] = defaultdict(list)
        for row in await self._rows("pooled_rates", since=since, step=step):
            steps[row["start"], row["agent_version"]].append(row)
        return [
            RatePoint(**vars(rate_of(_counts(_tally(steps[start, version])))), start=start, agent_version=version)
            for start, version in sorted(steps)
        ]

    async def _rows(self, statement: str, **more: object) -> list[Record]:
        arguments = {"experiment": self.experiment, "agent": self.agent, "since": self.start} | more
        return await self.queries.rows(statement, **arguments)


async def monitors(queries: Queries) -> list[tuple[ExperimentSummary, Monitor]]:
    rows = await queries.rows("monitors")
    return [(document(ExperimentSummary, row), read_stored(Monitor, row["monitor"])) for row in rows]


def _pool(version: int, rows: list[Record], passing_rate: float) -> tuple[VersionPool, Passes]:
    tally = _tally(rows)
    overdue = sum(row["overdue"] for row in rows if row["outcome"] == "waiting")
    tally["unjudged"] += overdue
    waiting = tally.pop("waiting", 0) - overdue
    pool = pool_of(version, _counts(tally), passing_rate)
    pool.waiting, pool.ran_at = waiting, max(row["at"] for row in rows)
    passed = [row for row in rows if row["outcome"] == "passed"]
    by_judge = {row["judge"]: row["execution"] for row in passed}
    return pool, Passes({row["digest"] for row in passed}, list(by_judge.values()))


def _tally(rows: Iterable[Record]) -> Counter[str]:
    tally: Counter[str] = Counter()
    for row in rows:
        tally[row["outcome"]] += row["runs"]
    return tally


def _counts(tally: Mapping[str, int]) -> Counts:
    return Counts(total=sum(tally.values()), **tally)
