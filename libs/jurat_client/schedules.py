"""Tending schedules."""

from collections.abc import AsyncIterator

from jurat_client.transport import Transport, path_of
from jurat_domain.schedules import Firing, Schedule, ShownSchedule


class Schedules(Transport):
    async def save_schedule(self, schedule: Schedule) -> ShownSchedule:
        """From now on it runs under this client's key."""
        return await self._post("/schedules", ShownSchedule, schedule)

    def schedules(self) -> AsyncIterator[ShownSchedule]:
        return self._pages("/schedules", ShownSchedule)

    async def schedule(self, schedule: str) -> ShownSchedule:
        return await self._get(path_of("schedules", schedule), ShownSchedule)

    async def pause_schedule(self, schedule: str) -> ShownSchedule:
        return await self._post(path_of("schedules", schedule, "pause"), ShownSchedule)

    async def resume_schedule(self, schedule: str) -> ShownSchedule:
        return await self._post(path_of("schedules", schedule, "resume"), ShownSchedule)

    async def run_schedule(self, schedule: str) -> Firing:
        return await self._post(path_of("schedules", schedule, "run"), Firing)

    async def delete_schedule(self, schedule: str) -> ShownSchedule:
        return await self._send("DELETE", path_of("schedules", schedule), ShownSchedule)

    def firings(self, schedule: str) -> AsyncIterator[Firing]:
        """Newest first."""
        return self._pages(path_of("schedules", schedule, "history"), Firing)
