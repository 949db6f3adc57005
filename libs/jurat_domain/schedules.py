"""Schedules, and what became of each firing."""

from datetime import datetime
from typing import Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from jurat_domain.base import Id, Model, ModelName, Name, require_unique
from jurat_domain.cron import Cron, Zone, instants, latest
from jurat_domain.launch import SelectedTags


class Schedule(Model):
    id: Id
    name: Name | None = None
    cron: Cron = Field(description="Minute, hour, day of month, month and day of week.")
    timezone: Zone = "UTC"
    experiments: list[Id] = Field(min_length=1, max_length=100)
    tags: SelectedTags = []
    confirm: bool = Field(
        False, description="Compare each launch with the previous one, and confirm what seems broken."
    )

    @field_validator("experiments")
    @classmethod
    def _each_once(cls, experiments: list[str]) -> list[str]:
        require_unique("experiments", experiments)
        return experiments

    def local_time(self, moment: datetime) -> str:
        """Write a moment as the clocks in the schedule's time zone show it."""
        return f"{moment.astimezone(ZoneInfo(self.timezone)):%Y-%m-%d %H:%M %Z}"


class ScheduleRequest(Schedule):
    default_judge: ModelName | None = Field(None, description="Used if the experiment names no judge.")


class Firing(Model):
    instant: datetime
    """The due time or, for a manual firing, the time of the request."""
    manual: bool = False
    outcome: Literal["launched", "skipped", "refused"]
    reason: str | None = None
    """Why an experiment, or all of them, did not launch."""
    executions: dict[str, str] = {}
    """Execution ids, by experiment."""

    @property
    def state(self) -> str:
        return "partly refused" if self.outcome == "launched" and self.reason else self.outcome

    def without(self, experiment: str, cause: str) -> Self:
        left = {name: execution for name, execution in self.executions.items() if name != experiment}
        reason = "; ".join(filter(None, [self.reason, f"{experiment}: {cause}"]))
        outcome = "launched" if left else "refused"
        return self.model_copy(update={"executions": left, "reason": reason, "outcome": outcome})


class SavedSchedule(ScheduleRequest):
    key_id: str
    since: datetime
    """Only cron times after `since` can fire."""
    status: Literal["active", "paused", "stopped", "deleted"] = "active"
    """It is stopped while its key may not launch."""
    reason: str | None = None
    last_firing: Firing | None = None
    last_launch: Firing | None = None
    """The last firing that tried to launch. While its executions run, new firings are skipped."""

    @property
    def is_on(self) -> bool:
        """Whether it comes due. A stopped schedule does, since its key may get its role back."""
        return self.status in ("active", "stopped")

    def with_key_fault(self, fault: str | None) -> Self:
        """Stop the schedule if its key may not launch, or else start it again. A pause stays."""
        if not self.is_on:
            return self.changed(reason=fault)
        return self.changed(status="stopped" if fault else "active", reason=fault)

    def due(self, now: datetime) -> datetime | None:
        return latest(self.cron, self.timezone, self.since, now) if self.is_on else None

    def upcoming(self, now: datetime) -> datetime | None:
        if not self.is_on:
            return None
        return next(instants(self.cron, self.timezone, max(self.since, now)), None)

    def changed(self, **fields: object) -> Self:
        return self.model_copy(update=fields)


class ShownSchedule(SavedSchedule):
    next_firing: datetime | None = None
    key_name: str | None = None


def apply_save(known: SavedSchedule | None, request: ScheduleRequest, key_id: str, now: datetime) -> SavedSchedule:
    """Merge the request into `known`. A stopped schedule restarts, a paused one stays so, a deleted one is new."""
    if known is None or known.status == "deleted":
        return SavedSchedule(**vars(request), key_id=key_id, since=now)
    status = "paused" if known.status == "paused" else "active"
    saved = known.changed(**vars(request), key_id=key_id, status=status, reason=None)
    return known if saved == known else saved.changed(since=max(known.since, now))
