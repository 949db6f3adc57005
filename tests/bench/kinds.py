"""The median time from a run's start to its ending, one run at a time, for agents that cost next to nothing."""

import asyncio
import json
from functools import partial
from statistics import median
from time import monotonic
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
CALLS = (0, 100, 1000)
ECHO = {"kind": "command", "command": "echo ok"}
AMONG_FILES = ECHO | {"command": "echo ./0/0.py"}
EXTERNAL = {"kind": "external"}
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


def prompted(agent):
    return lambda n: (agent, {"prompt": str(n)})


def cases(folder, url):
    """What is measured, in what unit, at which sizes, and the agent and the scenario's settings for a size."""

    def printing(kind, field, **more):
        agent = {"kind": kind, field: stand_ins.PRINTER, "env": {"FOLDER": str(folder), "KIND": kind}, **more}
        return prompted(agent)

    for calls in CALLS:
        stand_ins.write_outputs(folder, calls)
    looping, chat = BOT | {"max_turns": 1000}, {"kind": "http", "url": f"{url}/v1"}
    canned, mcp = {"name": "look", "result": stand_ins.OUTPUT}, {"shop": {"command": stand_ins.MCP}}
    (folder / "idle.py").write_text(FUNCTION)
    function = {"kind": "python", "function": "idle:run"}
    yield "model, canned tools", "calls", (0, 10, 100), prompted(looping | {"tools": [canned]})
    yield "model, MCP on stdio", "calls", (0, 10, 100), prompted(looping | {"mcp_servers": mcp})
    yield "command", "calls", CALLS, printing("command", "command")
    yield "claude-code", "calls", CALLS, printing("claude-code", "program", api_key="")
    yield "codex", "calls", CALLS, printing("codex", "program", api_key="")
    yield "python", "calls", CALLS, prompted(function)
    yield "acp", "calls with 10 chunks each", (1, 50, 500), prompted({"kind": "acp", "command": stand_ins.ACP})
    yield "http", "chunks", (1, 500, 5000), prompted(chat | {"stream": True})
    yield "a2a", "chunks", (1, 500, 5000), prompted({"kind": "a2a", "url": url})
    for agent in (BOT, chat, function, ECHO):
        yield f"{agent['kind']}, scripted user", "turns", (10, 100), lambda n, a=agent: (a, {"turns": ["0"] * (n - 1)})
    yield "model, simulated user", "turns", (10, 100), lambda n: (BOT, {"user": {"goal": "Ask.", "max_turns": n - 1}})


def cases_with_files(folder):
    yield "command, workspace", "files", (20, 200, 2000), lambda n: (ECHO, {"workspace": files(folder, n)})
    yield "command, sources", "files", (20, 200, 2000), lambda n: (ECHO | {"sources": [files(folder, n)]}, {})
    yield "command, default sources", "files", (20, 200, 2000), lambda n: (AMONG_FILES | {"id": files(folder, n)}, {})


async def launch(client, jurat, agent, scenarios, **more):
    """An agent that is named after a folder has its project file there."""
    file = f"{agent['id']}/jurat.json" if agent.get("id", "").startswith("files-") else "jurat.json"
    request = read_project(jurat.folder / jurat.write(project(scenarios, agent | {"id": "bot"}, **more), file))
    request.launch = ProjectLaunch()
    return (await client.apply(request)).executions[0].id


async def passed_runs(client, execution):
    assert (await client.wait(execution)).verdict == "pass"
    return [slot async for slot in client.slots(execution)]


async def time_runs(client, jurat, cases, note=""):
    for name, unit, sizes, case in cases:
        times = []
        for agent, settings in map(case, sizes):
            scenarios = checked(**{"prompt": "0"} | settings)
            execution = await launch(client, jurat, agent, scenarios, repetitions=RUNS, concurrency=1)
            spans = [run.ended_at - run.started_at for run in await passed_runs(client, execution)]
            times.append(f"{median(spans).total_seconds() * 1000:.1f}")
        print(f"{name}{note}, {' / '.join(map(str, sizes))} {unit}: {' / '.join(times)} ms", flush=True)


async def time_worker(client, jurat, count):
    began = monotonic()
    await passed_runs(client, await launch(client, jurat, EXTERNAL, checked(prompt="0"), repetitions=count))
    print(f"external, {count} runs by one worker: {count / (monotonic() - began):.0f} a second", flush=True)


async def unconfined(jurat, url):
    with jurat.up() as env:
        async with AsyncClient(env["JURAT_URL"], env["JURAT_API_KEY"]) as client:
            await time_runs(client, jurat, [*cases(jurat.folder, url), *cases_with_files(jurat.folder)])
            worker = asyncio.create_task(client.serve("bot", lambda prompt: stand_ins.chat(int(prompt))))
            await time_runs(client, jurat, [("external", "calls", CALLS, prompted(EXTERNAL))])
            for count in (50, 500):
                await time_worker(client, jurat, count)
            worker.cancel()
            await asyncio.wait([worker])


async def sandboxed(jurat):
    with jurat.up() as env:
        async with AsyncClient(env["JURAT_URL"], env["JURAT_API_KEY"]) as client:
            await time_runs(client, jurat, cases_with_files(jurat.folder), ", sandboxed")


def time_checks(calls):
    answer = Said(type="message", text=json.dumps([{"order": f"A-{n}"} for n in range(calls)]))
    record = [*read_transcript(stand_ins.chat(calls)).record, answer]
    item = {"type": "object", "properties": {"order": {"type": "string", "pattern": "^A-"}}}
    checks = [
        {"not_contains": "sorry", "ignore_case": True},
        {"matches": r"A-\d+\W+$"},
        {"json_schema": {"type": "array", "items": item, "uniqueItems": True}},
        {"tool_called": "look", "arguments": {"order": "A-1"}, "without_error": True},
        {"called_before": ["look", "refund"]},
        {"command_succeeded": "pytest"},
    ]
    examiners = {next(iter(check)): TypeAdapter(Check).validate_python(check).examine for check in checks}
    times = {name: timeit(partial(examine, record), number=10) * 100 for name, examine in examiners.items()}
    print(f"checks, {calls} calls and items: {', '.join(f'{name} {ms:.2f}' for name, ms in times.items())} ms")


def main():
    with stand_ins.server() as model, fresh_jurat(**model.env) as jurat:
        asyncio.run(unconfined(jurat, model.url))
    with fresh_jurat(JURAT_PROGRAMS="sandboxed") as jurat:
        asyncio.run(sandboxed(jurat))
    time_checks(100)
    time_checks(1000)
