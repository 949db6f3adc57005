"""Reads the whole log, and names each promise that it breaks."""

import asyncio
from collections import Counter, defaultdict

from jurat_bus import queues, subjects
from jurat_bus.integrity import require_whole
from jurat_domain.events import (
    EvaluationJudged,
    EventAccepted,
    EventRejected,
    ExecutionDeleted,
    ExecutionFinished,
    ExecutionLaunched,
    RunEnded,
    RunEvent,
    VerdictComputed,
)
from jurat_domain.refusals import Damaged
from jurat_views.releases import checkpoints
from tests.chaos.load import EVALUATIONS

_QUEUES = (queues.IMPORTER, queues.SCHEDULER, queues.RUNNER, queues.JUDGE, queues.VERDICT)


async def check(rig, witnessed, load):
    """The findings, and the log that they come from."""
    findings = await _spans_left(rig) + await _unsettled(rig)
    log = [stored async for stored in rig.log.read(subjects.ALL)]
    findings += check_log(log, witnessed, load.launched)
    findings += check_traces(log, load.traced)
    findings += await _unlike_a_rebuild(rig)
    findings += await _not_notified(log, load)
    findings += await _called_damaged(rig)
    return findings, log


def check_log(log, witnessed, launched):
    events = [stored.event for stored in log]
    deleted = {event.execution for event in events if isinstance(event, ExecutionDeleted)}
    held = {(stored.sequence, stored.id) for stored in log}
    for sequence, subject, id_ in sorted(witnessed):
        may_be_erased = subjects.execution_in(subject) in deleted and not subject.endswith((".finished", ".deleted"))
        if (sequence, id_) not in held and not may_be_erased:
            yield f"lost: {subject} at {sequence}"
    once = RunEvent | ExecutionLaunched | ExecutionFinished | EventAccepted
    facts = Counter(stored.subject for stored in log if isinstance(stored.event, once))
    yield from (f"twice: {subject}" for subject, times in facts.items() if times > 1)
    yield from (f"rejected: {event.cause}" for event in events if isinstance(event, EventRejected))
    for stored in log:
        if launched.get(subjects.execution_in(stored.subject), stored.project) != stored.project:
            yield f"in the wrong project: {stored.subject}"

    of_runs = defaultdict(list)
    for event in events:
        if isinstance(event, RunEvent):
            of_runs[event.execution].append(event)
    finished = {event.execution: event for event in events if isinstance(event, ExecutionFinished)}
    launches = [
        event.execution for event in events if isinstance(event, ExecutionLaunched) and event.plan.published != "trace"
    ]
    yield from (f"launched unasked: {execution}" for execution in launches if execution not in launched)
    for execution in launched:
        if execution not in finished:
            yield f"left open: {execution}"
        elif execution not in deleted:
            yield from _check_execution(finished[execution], of_runs[execution])
        elif of_runs[execution]:
            yield f"not erased: {len(of_runs[execution])} events of {execution}"


def check_traces(log, traced):
    endings = [stored.event for stored in log if isinstance(stored.event, RunEnded)]
    passed = {
        each.event.run_id for each in log if isinstance(each.event, VerdictComputed) and each.event.verdict == "pass"
    }
    for trace in sorted(traced):
        runs = [ending.run_id for ending in endings if ending.imported_from == trace]
        if len(runs) != 1 or runs[0] not in passed:
            yield f"a trace is not one passed run: {trace} made {runs}"


async def _spans_left(rig):
    for _ in range(300):
        if not (waiting := (await rig.log.spans.info()).state.messages):
            return []
        await asyncio.sleep(0.2)
    return [f"not drained: {waiting} batches of spans"]


def _check_execution(finished, events):
    name, counts = finished.execution, finished.counts
    ended = {event.slot for event in events if isinstance(event, RunEnded)}
    verdicts = {event.slot: event.verdict for event in events if isinstance(event, VerdictComputed)}
    results = Counter(event.slot for event in events if isinstance(event, EvaluationJudged))
    # A cancelled execution has slots that were never queued.
    for slot in {event.slot for event in events} if finished.status == "cancelled" else range(counts.total):
        if slot not in ended or slot not in verdicts:
            yield f"no {'verdict' if slot in ended else 'ending'}: {name} slot {slot}"
        elif verdicts[slot] != "none" and results[slot] != EVALUATIONS:
            yield f"{results[slot]} results: {name} slot {slot}"
    if (passed := Counter(verdicts.values())["pass"]) != counts.passed:
        yield f"miscounted: {name} says {counts.passed} passed, and the log holds {passed}"
    if finished.status != "cancelled" and passed != counts.total:
        yield f"spoilt: {passed} of {counts.total} passed in {name}, though every answer was right"


async def _unsettled(rig):
    calls = [f"CONSUMER.INFO.{queue.stream(rig.log).name}.{queue.name}" for queue in _QUEUES]
    for _ in range(300):
        infos = [await rig.log.stream.api(call, {}) for call in calls]
        if not (busy := [info for info in infos if info["num_pending"] or info["num_ack_pending"]]):
            break
        await asyncio.sleep(0.2)
    return [f"not drained: {i['name']} has {i['num_pending']} waiting and {i['num_ack_pending']} held" for i in busy]


async def _not_notified(log, load):
    finished = [stored for stored in log if isinstance(stored.event, ExecutionFinished)]
    due = {(stored.project, stored.event.execution) for stored in finished if stored.event.execution in load.launched}
    for _ in range(150):
        if due <= load.notified:
            break
        await asyncio.sleep(0.2)
    return [f"no webhook message: {execution} in {project}" for project, execution in due - load.notified]


async def _called_damaged(rig):
    try:
        await require_whole(rig.log, await checkpoints(rig.database))
    except Damaged as damage:
        rig.damage.add(f"at the end: {damage}")
    return [f"called damaged: {said}" for said in sorted(rig.damage)]


async def _unlike_a_rebuild(rig):
    await rig.ask(lambda client: client.catch_up())
    before = await _tables(rig)
    await rig.ask(lambda client: client.rebuild())
    after = await _tables(rig)
    assert after["runs"]
    return [
        f"unlike a rebuild: {name} had {list(before[name] - rows)[:2]}, and has {list(rows - before[name])[:2]}"
        for name, rows in after.items()
        if rows != before[name]
    ]


async def _tables(rig):
    async with rig.database.connection() as connection:
        names = await connection.fetch("select tablename from pg_tables where schemaname = current_schema()")
        return {
            name: Counter(row for (row,) in await connection.fetch(f"select t::text from {name} t"))
            for (name,) in names
            if name != "position"
        }
