"""Describes what a pooled verdict rests on, for the terminal and the web app."""

from collections.abc import Iterator

from jurat_domain.monitoring.pooling import VersionPool
from jurat_domain.staleness import StandingVerdict

_UNITS = (("d", 86_400, 2), ("h", 3600, 1), ("min", 60, 1))


def duration(seconds: float) -> str:
    for unit, size, least in _UNITS:
        if seconds >= least * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def pool_lines(verdict: StandingVerdict) -> Iterator[str]:
    if not (pool := verdict.pool):
        return
    yield f"{verdict.agent}, in the last {duration(pool.window)}:" + ("" if pool.versions else " no runs.")
    for version in pool.versions:
        yield f"  version {version.agent_version}: {_summary(version)}"
    for cause in pool.unjudged:
        yield f"  {cause.runs:,} unjudged: {cause.cause}"
    if pool.paused:
        yield f"  {pool.paused}"


def _summary(pool: VersionPool) -> str:
    counts = [f"{count:,} {name.replace('_', ' ')}" for name, count in pool.counts if count and name != "total"]
    if pool.waiting:
        counts.append(f"{pool.waiting:,} being judged")
    interval = " (95% interval {:.1f} to {:.1f}%)".format(*pool.interval) if pool.interval else ""
    return f"{pool.verdict}. {', '.join(counts)}{interval}"
