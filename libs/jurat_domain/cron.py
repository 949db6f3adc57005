"""Find the times that a cron expression names in a time zone. Arguments and results are in UTC."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import takewhile
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field

from jurat_domain.refusals import suggestion


def instants(cron: str, zone: str, after: datetime) -> Iterator[datetime]:
    found = (local.astimezone(UTC) for local in CronSim(cron, after.astimezone(ZoneInfo(zone))))
    # In the hour that repeats when daylight saving ends, cronsim can return times before `after`.
    return (instant for instant in found if instant > after)


def latest(cron: str, zone: str, after: datetime, until: datetime) -> datetime | None:
    """Find the last cron time in (after, until]. Search backwards, so that a long interval stays cheap."""
    start, span = until, timedelta(minutes=1)
    while start > after:
        start = max(after, until - span)
        span *= 4
        if found := list(takewhile(lambda instant: instant <= until, instants(cron, zone, start))):
            return found[-1]
    return None


def _valid_cron(cron: str) -> str:
    if len(cron.split()) != 5:
        raise ValueError("should have five fields: minute, hour, day of month, month and day of week")
    try:
        next(CronSim(cron, datetime(2000, 1, 1, tzinfo=UTC)))
    except CronSimError as error:
        raise ValueError(f"'{cron}' has a {str(error).lower()}") from None
    except StopIteration:
        raise ValueError(f"'{cron}' names a day that never comes") from None
    return cron


@cache
def _zones() -> set[str]:
    return available_timezones() - {"localtime"}


def _known_zone(zone: str) -> str:
    if zone not in _zones():
        raise ValueError(f"'{zone}' is not a time zone such as Europe/Berlin or UTC{suggestion(zone, _zones())}")
    return zone


Cron = Annotated[str, Field(max_length=200), AfterValidator(_valid_cron)]
Zone = Annotated[str, Field(max_length=100), AfterValidator(_known_zone)]
