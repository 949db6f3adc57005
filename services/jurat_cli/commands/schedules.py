"""Implements `jurat schedules`."""

from jurat_cli.invocation import NO_VERDICT
from jurat_cli.output import Json, print_one
from jurat_cli.session import connected
from jurat_cli.tables import print_list
from jurat_domain.schedules import Firing, ShownSchedule


def _summary(firing: Firing) -> str:
    launched = ", ".join(f"{experiment} as {execution}" for experiment, execution in firing.executions.items())
    return f"{firing.state}: {'; '.join(filter(None, [launched, firing.reason]))}"


def _describe(schedule: ShownSchedule) -> str:
    lines = [
        f"{schedule.id} is {schedule.status}" + (f": {schedule.reason}" if schedule.reason else ""),
        f"Runs {', '.join(schedule.experiments)} at '{schedule.cron}' in {schedule.timezone}",
        f"Its key is '{schedule.key_name}'",
    ]
    if schedule.tags:
        lines.append(f"Only the scenarios with any of the tags {', '.join(schedule.tags)}")
    if last := schedule.last_firing:
        lines.append(f"Last: {schedule.local_time(last.instant)}, {_summary(last)}")
    if schedule.next_firing:
        lines.append(f"Next: {schedule.local_time(schedule.next_firing)}")
    return "\n".join(lines)


async def list_(as_json: Json = False) -> None:
    """List the schedules."""
    async with connected() as client:
        await print_list(
            client.schedules(),
            as_json,
            lambda s: {
                "id": s.id,
                "cron": f"{s.cron} {s.timezone}",
                "experiments": ", ".join(s.experiments),
                "status": s.status,
                "last": s.last_firing and s.local_time(s.last_firing.instant),
                "outcome": s.last_firing and s.last_firing.state,
                "next": s.next_firing and s.local_time(s.next_firing),
            },
        )


async def show(id: str, as_json: Json = False) -> None:
    """Show a schedule, with its last and next firing."""
    async with connected() as client:
        print_one(await client.schedule(id), as_json, _describe)


async def pause(id: str, as_json: Json = False) -> None:
    """Pause a schedule."""
    async with connected() as client:
        print_one(await client.pause_schedule(id), as_json, _describe)


async def resume(id: str, as_json: Json = False) -> None:
    """Resume a schedule from its next due time."""
    async with connected() as client:
        print_one(await client.resume_schedule(id), as_json, _describe)


async def run(id: str, as_json: Json = False) -> int:
    """Fire a schedule now, even if paused, and return at once. Exits 3 unless every experiment was launched."""
    async with connected() as client:
        firing = await client.run_schedule(id)
        print_one(firing, as_json, _summary)
    return NO_VERDICT if firing.reason else 0


async def history(id: str, as_json: Json = False) -> None:
    """List a schedule's firings, newest first, including skipped and refused ones."""
    async with connected() as client:
        await print_list(
            client.firings(id),
            as_json,
            lambda f: {"instant": f.instant, "by": "hand" if f.manual else "cron", "outcome": _summary(f)},
        )


async def delete(id: str, as_json: Json = False) -> None:
    """Delete a schedule. Its executions stay, and so does its history until the id is used again."""
    async with connected() as client:
        print_one(await client.delete_schedule(id), as_json, lambda s: f"The schedule '{s.id}' is deleted.")
