"""The median time from a run's start to its ending, one run at a time, for agents that cost next to nothing."""

import asyncio
import json
from functools import partial
from statistics import median
from timeit import timeit

from pydantic import TypeAdapter

from jurat_client import AsyncClient
from jurat_domain.checks import Check
from jurat_domain.project import ProjectLaunch
from jurat_domain.record import Said
from jurat_formats.project_file import read_project
from jurat_formats.transcripts import read_transcript
from tests.bench import stand_ins
from tests.bench.measure import fresh_jurat
from tests.support.projects import BOT, checked, project

RUNS = 9
ECHO = {"kind": "command", "command": "echo ok"}
FUNCTION = """
def run(prompt):
    done = {"role": "assistant", "content": "Done."}
    call = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "look", "arguments": "{}"}}]}
    return [call, {"role": "tool", "tool_call_id": "1", "content": "x" * 1000}] * int(prompt) + [done]
"""


def files(folder, count):
    for number in range(count):
        (file := folder / f"files-{count}/{number // 20}/{number}.py").parent.mkdir(parents=True, exist_ok=True)
        file.write_text("x" * 2000)
    return f"files-{count}"


def cases(folder, url):
    """What is measured, in what unit, at which sizes, and the agent and the scenario's settings for a size."""

    def prompted(agent):
        return lambda n: (agent, {"prompt": str(n)})

    def printing(kind, field, **more):
        agent = {"kind": kind, field: stand_ins.PRINTER, "env": {"FOLDER": str(folder), "KIND": kind}, **more}
        return lambda n: stand_ins.write_outputs(folder, n) or prompted(agent)(n)

    looping, chat = BOT | {"max_turns": 1000}, {"kind": "http", "url": f"{url}/v1"}
    canned, mcp = {"name": "look", "result": stand_ins.OUTPUT}, {"shop": {"command": stand_ins.MCP}}
    (folder / "idle.py").write_text(FUNCTION)
    function = {"kind": "python", "function": "idle:run"}
    yield "model, canned tools", "calls", (0, 10, 100), prompted(looping | {"tools": [canned]})
    yield "model, MCP on stdio", "calls", (0, 10, 100), prompted(looping | {"mcp_servers": mcp})
    yield "command", "calls", (0, 100, 1000), printing("command", "command")
    yield "claude-code", "calls", (0, 100, 1000), printing("claude-code", "program", api_key="")
    yield "codex", "calls", (0, 100, 1000), printing("codex", "program", api_key="")
    yield "python", "calls", (0, 100, 1000), prompted(function)
    yield "acp", "calls with 10 chunks each", (1, 50, 500), prompted({"kind": "acp", "command": stand_ins.ACP})
    yield "http", "chunks", (1, 500, 5000), prompted(chat | {"stream": True})
    yield "a2a", "chunks", (1, 500, 5000), prompted({"kind": "a2a", "url": url})
    yield "external", "calls", (0, 100, 1000), prompted({"kind": "external"})
    for agent in (BOT, chat, function, ECHO):
        yield f"{agent['kind']}, scripted user", "turns", (10, 100), lambda n, a=agent: (a, {"turns": ["0"] * (n - 1)})
    yield "model, simulated user", "turns", (10, 100), lambda n: (BOT, {"user": {"goal": "Ask.", "max_turns": n - 1}})
    yield from cases_with_files(folder)


def cases_with_files(folder):
    yield "command, workspace", "files", (20, 200, 2000), lambda n: (ECHO, {"workspace": files(folder, n)})
    yield "command, sources", "files", (20, 200, 2000), lambda n: (ECHO | {"sources": [files(folder, n)]}, {})


async def milliseconds(client, jurat, agent, settings):
    scenarios = checked(**{"prompt": "0"} | settings)
    work = project(scenarios, agent | {"id": "bot"}, repetitions=RUNS, concurrency=1)
    request = read_project(jurat.folder / jurat.write(work))
    request.launch = ProjectLaunch()
    (execution,) = (await client.apply(request)).executions
    async with asyncio.TaskGroup() as group:
        if worker := agent["kind"] == "external":
            answer = stand_ins.chat(int(settings["prompt"]))
            worker = group.create_task(client.serve("bot", lambda _: answer))
        await client.wait(execution.id)
        if worker:
            worker.cancel()
    slots = [slot async for slot in client.slots(execution.id)]
    assert [slot.verdict for slot in slots] == ["pass"] * RUNS, slots[0]
    return median((slot.ended_at - slot.started_at).total_seconds() for slot in slots) * 1000


async def time_runs(jurat, chosen, note=""):
    with jurat.up() as env:
        async with AsyncClient(env["JURAT_URL"], env["JURAT_API_KEY"]) as client:
            for name, unit, sizes, case in chosen:
                times = [f"{await milliseconds(client, jurat, *case(size)):.1f}" for size in sizes]
                print(f"{name}{note}, {' / '.join(map(str, sizes))} {unit}: {' / '.join(times)} ms", flush=True)


def time_checks(calls):
    answer = Said(type="message", text=json.dumps([{"order": "A-1"}] * calls))
    record = [*read_transcript(stand_ins.chat(calls)).record, answer]
    item = {"type": "object", "properties": {"order": {"type": "string", "pattern": "^A-"}}}
    checks = [
        {"not_contains": "sorry", "ignore_case": True},
        {"matches": r"A-\d+\W+$"},
        {"json_schema": {"type": "array", "items": item}},
        {"tool_called": "look", "arguments": {"order": "A-1"}, "without_error": True},
        {"called_before": ["look", "refund"]},
        {"command_succeeded": "pytest"},
    ]
    examiners = {next(iter(check)): TypeAdapter(Check).validate_python(check).examine for check in checks}
    times = {name: timeit(partial(examine, record), number=10) * 100 for name, examine in examiners.items()}
    print(f"checks, {calls} calls and items: {', '.join(f'{name} {ms:.2f}' for name, ms in times.items())} ms")


def main(only=""):
    with stand_ins.server() as model, fresh_jurat(**model.env) as jurat:
        asyncio.run(time_runs(jurat, (case for case in cases(jurat.folder, model.url) if only in case[0])))
    with fresh_jurat(JURAT_PROGRAMS="sandboxed") as jurat:
        asyncio.run(time_runs(jurat, (c for c in cases_with_files(jurat.folder) if only in c[0]), ", sandboxed"))
    time_checks(100)
    time_checks(1000)
