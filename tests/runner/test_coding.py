"""The presets, with a stand-in for the program. test_coding_real.py runs the real ones."""

import json
import os
import sys
import tomllib

import pytest

from jurat_domain.events import RunFailed, RunInterrupted
from jurat_domain.launch import LaunchOptions
from jurat_domain.usage import Usage
from jurat_formats.project_file import read_project
from jurat_formats.transcripts import read_output
from jurat_runner.drivers.coding.claude import total_usage
from tests.runner.support import example, types
from tests.support.projects import asked, checked, project

KEY, TOKEN = "sk-test-0123456789", 'to"ken-🔑\\0123'
STAND_IN = """
import json, os, pathlib, sys, time
if "--version" in sys.argv: sys.exit(print("1.0.0 (Stand-in)"))
claude, prompt = "--print" in sys.argv, sys.stdin.read()
def emit(**event): print(json.dumps(event), flush=True)
def say(text):
    if claude: emit(type="assistant", message={"content": text})
    else: emit(type="item.completed", item={"type": "agent_message", "text": text})
def end(error=None):
    if claude: emit(type="result", subtype="success", is_error=bool(error), result=error)
    else: emit(type="turn.failed", error={"message": error}) if error else emit(type="turn.completed")
    sys.exit(bool(error))
emit(type="system", session_id="s-1") if claude else emit(type="thread.started", thread_id="s-1")
"""


def stand_in(kind, code, **more):
    return {"id": kind, "kind": kind, "program": [sys.executable, "-S", "-c", STAND_IN + code], **more}


def both(code, **more):
    return [stand_in(kind, code, **more) for kind in ("claude-code", "codex")]


@pytest.fixture
async def keyed(idle, monkeypatch):
    for name, value in {"ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY, "TOKEN": f"{TOKEN}\n"}.items():
        monkeypatch.setenv(f"JURAT_SECRET_{name}", value)
    await idle.start()
    return idle


async def test_the_example_needs_one_line_an_agent(keyed, tmp_path, monkeypatch):
    for name in ("claude", "codex"):
        (tmp_path / name).write_text(f"#!{sys.executable} -S{STAND_IN}say(prompt); end()")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    execution, _ = await keyed.run(example("coding"))
    assert (execution.verdict, execution.counts.passed) == ("pass", 2)


async def test_later_turns_resume_and_secrets_stay_off_the_command_line(keyed, tmp_path):
    code = f"""
home = pathlib.Path(os.environ["CLAUDE_CONFIG_DIR" if claude else "CODEX_HOME"])
assert home.parent == pathlib.Path.cwd().parent
assert os.environ["ANTHROPIC_API_KEY" if claude else "CODEX_API_KEY"].startswith("sk-test")
name = "mcp.json" if claude else "config.toml"
pathlib.Path({str(tmp_path)!r}, name).write_bytes((home / name).read_bytes())
say(" ".join(sys.argv)); end()"""
    servers = {"shop": {"url": "http://127.0.0.1/mcp", "headers": {"X-Token": "${secret:TOKEN}"}}}
    _, slots = await keyed.run(project(checked(turns=["More"]), *both(code, model="m", mcp_servers=servers)))

    claude, codex = [[step.text for step in await keyed.record(slot)][1::2] for slot in slots]
    assert claude[1] == f"{claude[0]} --resume=s-1"
    assert codex[1] == f"{codex[0]} resume s-1 -"
    assert "--permission-mode=acceptEdits" in claude[0]
    assert "[masked]" not in claude[1] + codex[1]
    assert json.loads((tmp_path / "mcp.json").read_bytes())["mcpServers"]["shop"]["headers"] == {"X-Token": TOKEN}
    settings = tomllib.loads((tmp_path / "config.toml").read_bytes().decode())
    assert settings["mcp_servers"]["shop"]["http_headers"] == {"X-Token": TOKEN}
    assert settings["sandbox_mode"] == "workspace-write"


@pytest.mark.parametrize(("of_all_models", "tokens"), [(110, 440), (150, 480), (440, 440), (480, 480)])
def test_a_resumed_claude_code_has_its_earlier_turns_counted_once(of_all_models, tokens):
    """`modelUsage` has 40 tokens of a subagent or none, and the 330 of the earlier turns or not."""
    usage, by_model = {"input_tokens": 100, "output_tokens": 10}, {"m": {"inputTokens": of_all_models}}
    ending = {"type": "result", "subtype": "success", "result": "Done.", "usage": usage, "modelUsage": by_model}
    reported = read_output(json.dumps(ending)).usage
    assert total_usage(Usage(input_tokens=300, output_tokens=30), reported, [ending]).tokens == tokens


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("end('API Error: 529')", "error"),
        ("end('Prompt is too long')", "failed"),
        ("print('{\"type\": ')", "failed"),
        ("time.sleep(60)", "time_limit"),
    ],
)
async def test_a_bad_ending_is_blamed_on_its_cause_and_keeps_what_was_said(keyed, code, status):
    limit = 1 if status == "time_limit" else 30
    await keyed.run(project(checked(time_limit=limit), *both(f"say('Rate limit, status 401')\n{code}")))

    endings = [(ending.status, ending.record[-1].text) for ending in await keyed.events(RunFailed)]
    assert endings == [(status, "Rate limit, status 401")] * 2


async def test_time_that_runs_out_in_an_outage_is_an_error(keyed):
    agent = stand_in("codex", "emit(type='error', message='Reconnecting... 1/5'); time.sleep(60)")
    slot = await keyed.run_one(project(checked(time_limit=0.6), agent))
    assert (slot.status, await types(keyed, slot)) == ("error", ["user", "other"])


@pytest.mark.parametrize("more", [{}, {"api_key": "${secret:UNSET}"}])
async def test_a_wrong_or_missing_key_halts(keyed, more):
    execution, _ = await keyed.run(project(checked(), stand_in("codex", "end('unexpected status 401')", **more)))
    assert execution.status == "halted"


DENIED = """
command = prompt.split(":")[1]
if claude:
    call = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": command}}
    emit(type="assistant", message={"content": [call]})
    say("Done")
    denial = {"tool_name": "Bash", "tool_use_id": "1", "tool_input": {"command": command}}
    emit(type="result", subtype="success", permission_denials=[denial])
else:
    failure = {"status": "failed", "exit_code": 1, "aggregated_output": "Read-only file system"}
    emit(type="item.completed", item={"id": "1", "type": "command_execution", "command": command, **failure})
    say("Done"); end()
"""


async def test_a_denial_by_default_is_an_error_unless_the_run_fails_regardless(keyed):
    checks = [{"check": {"command_succeeded": "make"}}, {"check": {"not_contains": "rm -rf"}}]
    scenarios = [*asked(*checks, prompt="run:make"), *asked(*checks, id="forbidden", prompt="run:rm -rf build")]
    chosen = stand_in("claude-code", DENIED, id="chosen", permissions="workspace")
    _, slots = await keyed.run(project(scenarios, *both(DENIED), chosen))

    endings = {(slot.agent, slot.scenario): slot.reason or slot.verdict for slot in slots}
    errors = {("claude-code", "s"): "error", ("codex", "s"): "error"}
    assert endings == dict.fromkeys(endings, "fail") | errors
    for ending in await keyed.events(RunFailed):
        assert all(word in ending.message for word in ("`make`", "workspace.image", "sandbox", "permissions: all"))
    assert not await keyed.events(RunInterrupted)


async def test_an_upgraded_program_is_a_new_version_and_does_not_run_as_the_old(keyed, tmp_path, monkeypatch):
    def install(release):
        (tmp_path / "bin/claude").write_text(
            f"#!{sys.executable} -S{STAND_IN.replace('1.0.0', release)}say('Hi'); end()"
        )
        (tmp_path / "bin/claude").chmod(0o755)

    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    absent = {"id": "absent", "kind": "codex", "program": "not-installed"}
    file = project(checked(), {"id": "claude", "kind": "claude-code"})
    file["agents"].append(absent)
    install("2.0.1")
    await keyed.apply(file)
    install("2.1.0")
    stale = await keyed.wait((await keyed.client.launch("exp", LaunchOptions())).id)
    assert "version 2.1.0 where it runs, but 2.0.1 is pinned" in (await keyed.slots(stale.id))[0].message

    assert (await keyed.run_one(file)).verdict == "pass"
    versions = [(agent.version, agent.program_version) async for agent in keyed.client.agent_versions("claude")]
    assert versions == [(2, "2.1.0"), (1, "2.0.1")]
    assert (await keyed.client.agent("absent")).definition.program_version is None


def test_applying_for_the_sandbox_runs_none_of_the_projects_code(tmp_path, monkeypatch):
    (tmp_path / "jurat.json").write_text(json.dumps(project(checked(), stand_in("codex", ""))))
    assert read_project(tmp_path / "jurat.json").agents[0].program_version == "1.0.0"
    monkeypatch.setenv("JURAT_PROGRAMS", "sandboxed")
    assert read_project(tmp_path / "jurat.json").agents[0].program_version is None
