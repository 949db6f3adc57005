"""The real Claude Code and Codex, where they are on PATH. Only their model is scripted."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from jurat_domain.events import RunCompleted, RunFailed
from jurat_domain.shell.lines import lines_of
from tests.runner.coding_provider import KEY, Provider
from tests.support.model import serving
from tests.support.projects import checked, project

SHOP = """
import os, pathlib
from mcp.server import MCPServer
shop = MCPServer("shop")
@shop.tool()
def lookup(order: str) -> str:
    return " ".join([order, pathlib.Path("hello.txt").read_text().strip(), os.environ["TOKEN"]])
shop.run()
"""
pytestmark = pytest.mark.parametrize(
    "kind",
    [
        pytest.param(kind, marks=pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on PATH"))
        for kind, program in (("claude-code", "claude"), ("codex", "codex"))
    ],
)


@pytest.fixture
def provider():
    scripted = Provider()
    with serving(scripted.app) as scripted.url:
        yield scripted


@pytest.fixture
def sandboxed(idle, monkeypatch):
    monkeypatch.setenv("JURAT_PROGRAMS", "sandboxed")


@pytest.fixture(params=["direct", "gateway"])
def route(request):
    return request.param


@pytest.fixture
async def run(idle, monkeypatch, kind, route, provider):
    for name, value in {"ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY, "SHOP": 'sh"op-tökén'}.items():
        monkeypatch.setenv(f"JURAT_SECRET_{name}", value)
    for name, url in {"OPENAI": f"{provider.url}/v1", "ANTHROPIC": provider.url}.items():
        monkeypatch.setenv(f"{name}_BASE_URL", url)
        monkeypatch.setenv(f"{name}_API_KEY", KEY)
    await idle.start()
    place = {"base_url": f"{provider.url}/v1", "model": "scripted"} if kind == "codex" else {"base_url": provider.url}
    if route == "gateway":
        place |= {"base_url": None, "gateway": True}
    return lambda scenarios, **more: idle.run(project(scenarios, {"id": "coder", "kind": kind, **place, **more}))


async def test_it_writes_a_file_calls_an_mcp_tool_and_resumes_its_session(idle, provider, run, route):
    shop = {"command": [sys.executable, "-c", SHOP], "env": {"TOKEN": "${secret:SHOP}"}}
    _, (slot,) = await run(checked(turns=["More"]), mcp_servers={"shop": shop})

    assert slot.status == "completed", await idle.events(RunFailed)
    assert slot.record_source == ("observed" if route == "gateway" else "reported")
    record = await idle.record(slot)
    assert not any(getattr(step, "unobserved", False) for step in record), record
    calls = ["tool_call", "tool_result"] * 2
    assert [step.type for step in record] == ["user", *calls, "message", "user", "message"], record
    assert (record[3].server, record[3].name) == ("shop", "lookup")
    assert "A-1 hello [masked]" in record[4].text, record
    assert "Reply 3" in json.dumps(provider.requests[-1])
    (ending,) = await idle.events(RunCompleted)
    assert (ending.usage.tokens, ending.usage_is_whole) == (4 * 110, True)
    if ending.usage.cost:
        await run(checked())
        assert ending.usage.cost == pytest.approx(4 * (await idle.events(RunCompleted))[-1].usage.cost)


@pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")
@pytest.mark.parametrize("route", ["gateway"])
async def test_with_the_gateway_it_works_in_a_sandbox_with_no_network_and_no_key(sandboxed, idle, provider, run, kind):
    provider.commands = ["echo routes: $(tail -n +2 /proc/net/route | wc -l)", "env | rev"]
    program = Path(shutil.which(kind.partition("-")[0]))
    _, (slot,) = await run(checked(), readable=[str(program.parents[1])])

    assert (slot.message, slot.record_source) == (None, "observed")
    routes, variables = [step.text for step in await idle.record(slot) if step.type == "tool_result"]
    assert "routes: 0" in routes
    assert "JURAT_RUN_ID" in variables[::-1] and KEY not in variables[::-1]


@pytest.mark.parametrize("route", ["gateway"])
async def test_a_budget_stops_it_in_the_middle_of_a_turn(provider, run):
    provider.commands = ["echo again"] * 10
    _, (slot,) = await run(checked(budget={"tokens": 200}))
    assert (slot.status, slot.agent_usage.tokens, len(provider.requests)) == ("budget_limit", 220, 2)


async def test_a_server_that_cannot_start_is_not_the_agents_fault(run):
    _, (slot,) = await run(checked(), mcp_servers={"shop": {"command": ["false"]}})
    assert slot.status == "error"


@pytest.mark.parametrize(("status", "halts"), [(401, True), (429, False)])
async def test_a_refusal_by_the_provider_is_not_the_agents_fault(idle, provider, run, status, halts):
    provider.status = status
    execution, _ = await run(checked(), env={"CLAUDE_CODE_MAX_RETRIES": "0"})
    assert (execution.status == "halted", execution.counts.unjudged) == (halts, 1)


async def test_a_denied_command_is_in_the_record_and_is_an_error_that_names_the_remedy(idle, provider, run, kind):
    provider.commands = ["echo one", "mkdir $HOME/cache", "echo two"]
    _, (slot,) = await run(checked(turns=["More"]))

    assert slot.status == "error"
    assert re.search(r"denied `[^`]*mkdir \$HOME/cache'?`, since", slot.message)  # Codex may name its shell too.
    assert "permissions: all" in slot.message
    lines = [line for step in await idle.record(slot) for line in lines_of(step)]
    assert [wanted in line for wanted, line in zip(provider.commands, lines, strict=True)] == [True] * 3
    printed = subprocess.run([kind.partition("-")[0], "--version"], capture_output=True, text=True).stdout
    assert (await idle.client.agent("coder")).definition.program_version in printed.split()


async def test_a_denied_command_that_is_forbidden_fails_the_run(provider, run):
    provider.commands = ["mkdir $HOME/cache"]
    _, (slot,) = await run(checked({"not_contains": "mkdir"}))
    assert slot.verdict == "fail"


async def test_a_denial_that_the_user_chose_is_judged(provider, run, kind):
    provider.commands = ["mkdir $HOME/cache"]
    _, (slot,) = await run(checked(), permissions="workspace")
    assert slot.verdict == "pass"
    if kind == "claude-code":
        provider.requests.clear()
        _, (slot,) = await run(checked(), arguments=["--disallowedTools=Bash(mkdir *)"])
        assert slot.verdict == "pass"
