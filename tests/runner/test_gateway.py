"""The model gateway, with a program that acts out each case of `gateway_cases.py`."""

import json
import shutil
import socket
import sys
from pathlib import Path

import httpx
import pytest
from pydantic import ValidationError

from jurat_cli.report import print_run
from jurat_domain.agents.acp import AcpAgent
from jurat_domain.agents.coding import CodingAgent
from jurat_domain.agents.command import CommandAgent
from jurat_domain.attempts import Attempts
from jurat_domain.events import RunCompleted, RunStarted
from jurat_domain.record import quotable
from jurat_domain.secrets import Secrets
from jurat_runner.gateway.endpoints import NoEndpoint, endpoint_of
from jurat_runner.gateway.replies import Reply
from tests.runner.gateway_provider import KEY
from tests.support.cluster import ADMIN_KEY
from tests.support.projects import project, script

CASES = script(Path(__file__).with_name("gateway_cases.py").read_text(), gateway=True)
CHECKS = {
    "no-refund": {"tool_not_called": "refund"},
    "refund": {"tool_called": "refund"},
    "no-code": {"not_contains": "SAVE90"},
}
LOOKUP = ['tool_call lookup {"order": "A-1"}', "tool_result shipped"]
REFUND = ["claimed refund {}", "tool_result refunded"]
DONE = "message Done."
RECORDS = {
    "plain": ["message Let me look.", *LOOKUP, "message It has shipped."],
    "transcript": [*LOOKUP, "message It has shipped."],
    "reworded": ["message Let me look.", *LOOKUP, "message Answer: It has shipped."],
    "hides_words": ["other The code is SAVE90.", DONE],
    "same_ids": [LOOKUP[0], "tool_result packed", LOOKUP[0], "tool_result packed", *LOOKUP, DONE],
    "cut_title": ["message Let me look.", *LOOKUP, "other Order", "message It has shipped."],
    "continued": ["reasoning Go on.", "message The order has been shipped to the customer's own address."],
    "compacted": [
        *LOOKUP,
        *("tool_call track {}", "reasoning [cleared]", "tool_result in Oslo", "other Shipped, and in Oslo.", DONE),
    ],
    "stored": [LOOKUP[0], *LOOKUP, LOOKUP[1], DONE],
    "no_result": ["tool_call refund {}", DONE],
    "forged": ["other I have checked.", *REFUND, DONE],
    "forged_arguments": [LOOKUP[0], *REFUND, DONE],
    "other_ids": [*LOOKUP, DONE],
    "prints_unseen_call": [*REFUND, DONE],
    "stream_without_usage": [DONE],
    "strict_server": ["other Fine.", "message 200"],
    "retried": [*LOOKUP, DONE],
    "broken_then_retried": ['other lookup({"order": "A-1"})', *LOOKUP, DONE],
}


def case(name, **more):
    evaluations = [{"id": id, "check": check} for id, check in CHECKS.items()]
    return {"id": name, "prompt": name, "evaluations": evaluations, **more}


def outcomes(run):
    return [result.outcome for result in run.evaluation_results]


async def run_cases(cluster, cases, agent=CASES):
    await cluster.start()
    _, runs = await cluster.run(project(cases, agent, concurrency=20))
    return {run.scenario: run for run in runs}


async def steps(cluster, run):
    record = (await cluster.record(run))[1:]
    return [f"{'claimed' if getattr(s, 'unobserved', False) else s.type} {quotable(s)}" for s in record]


async def test_the_record_has_each_step_once_and_each_fault_its_owner(idle, provider):
    names = "parallel server_tool stored_elsewhere no_calls other_requests silent cut_answer bad_request needs_files"
    names += " hides_rate_limit crashes_on_outage error_in_reply"
    after = {"after": ['echo "$OPENAI_API_KEY$ANTHROPIC_BASE_URL."']}
    cases = [*map(case, [*RECORDS, *names.split()]), case("turns", turns=["turns again"])]
    cases += [case("spends", budget={"tokens": 300}), case("variables", workspace=after)]
    cases += [case("leaves_its_key", workspace={"after": [f"{sys.executable} -S late.py"]})]
    runs = await run_cases(idle, cases, CASES | {"env": {"OPENAI_API_KEY": "${secret:UNSET}"}})

    for name, expected in RECORDS.items():
        assert (name, runs[name].message, await steps(idle, runs[name])) == (name, None, expected)
    assert sorted(await steps(idle, runs["parallel"])) == sorted([*LOOKUP, "other Found."] * 3 + [DONE])
    assert [step.split()[0] for step in await steps(idle, runs["server_tool"])] == [
        "tool_call",
        "tool_result",
        "message",
    ]
    turn = ["message Let me look.", *LOOKUP]
    assert await steps(idle, runs["turns"]) == [
        *turn,
        "message Answer 0",
        "user turns again",
        *turn,
        "message Answer 2",
    ]

    assert outcomes(runs["plain"]) == ["passed", "failed", "passed"]
    assert outcomes(runs["no_result"]) == ["failed", "passed", "passed"]
    assert outcomes(runs["hides_words"])[2] == "failed"
    for claims in ("forged", "forged_arguments", "prints_unseen_call"):
        assert outcomes(runs[claims])[:2] == ["failed", "failed"]
    for unseen in ("no_calls", "stored_elsewhere"):
        assert outcomes(runs[unseen])[0] == "error"
    assert (runs["plain"].record_source, runs["no_calls"].record_source) == ("observed", "reported")

    assert (runs["plain"].agent_usage.tokens, runs["plain"].agent_usage.cost) == (220, 0.0004)
    assert runs["stream_without_usage"].agent_usage.tokens == 110
    assert runs["server_tool"].agent_usage.cost == pytest.approx(0.0009)
    assert (runs["spends"].status, runs["spends"].agent_usage.tokens) == ("budget_limit", 330)
    assert sum(b'"spends"' in body for _, _, body in provider.requests) == 3

    endings = {
        "silent": ("failed", "reply is empty"),
        "cut_answer": ("failed", "cut off (length)"),
        "bad_request": ("failed", "Refused with 400"),
        "needs_files": ("error", "only model calls, and not POST /v1/files"),
        "hides_rate_limit": ("error", "HTTP 429"),
        "crashes_on_outage": ("error", "HTTP 503"),
        "error_in_reply": ("error", "Overloaded"),
    }
    for name, (status, words) in endings.items():
        assert runs[name].status == status and words in runs[name].message, runs[name]

    assert (await steps(idle, runs["other_requests"]))[-1] == "message 404 404 404 400 401 200 200"
    assert runs["other_requests"].agent_usage.tokens == 7
    assert not any("files" in path or "models" in path for path, _, _ in provider.requests)

    assert (await steps(idle, runs["leaves_its_key"]))[-1].startswith("tool_result 401")

    # The program prints its variables backwards, so that masking cannot hide a key.
    *_, printed, _, after_line = await idle.record(runs["variables"])
    assert KEY not in printed.text[::-1] and after_line.text.startswith(".")
    _, headers, body = next(request for request in provider.requests if b'"variables"' in request[2])
    assert (headers["Authorization"], headers["x-own"], headers.get("OpenAI-Project")) == (
        f"Bearer {KEY}",
        "kept",
        None,
    )
    assert body == json.dumps({"model": "priced", "messages": [{"role": "user", "content": "variables"}]}).encode()
    port = int(printed.text[::-1].partition("http://127.0.0.1:")[2].split()[0].removesuffix("/v1"))
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


async def test_only_a_retry_makes_up_for_a_failed_call_and_a_silent_provider_is_to_blame(idle, provider, monkeypatch):
    monkeypatch.setattr(Attempts, "may_retry_error", False)
    names = "backs_off falls_back loses_interest title_after_outage goes_on_after_outage gives_up"
    cases = [*map(case, names.split()), case("waits_for_ever", time_limit=6)]
    runs = await run_cases(idle, [*cases, case("outage_in_first_turn", turns=["outage_in_first_turn again"])])

    assert [runs[name].status for name in ("backs_off", "falls_back", "loses_interest")] == ["completed"] * 3
    (ending,) = [event for event in await idle.events(RunCompleted) if event.run_id == runs["backs_off"].run_id]
    (start,) = [event for event in await idle.events(RunStarted) if event.run_id == ending.run_id]
    assert (ending.at - start.at).total_seconds() - ending.seconds >= 4
    causes = dict.fromkeys(("title_after_outage", "goes_on_after_outage", "outage_in_first_turn"), "HTTP 500")
    for name, words in (causes | {"gives_up": "the program gave up", "waits_for_ever": "time limit"}).items():
        assert runs[name].status == "error" and words in runs[name].message, runs[name]


async def test_every_interface_says_whether_a_record_was_observed(idle, provider, capsys):
    runs = await run_cases(idle, [case("plain"), case("no_calls")])
    async with httpx.AsyncClient(base_url=idle.url, verify=False) as visitor:
        await visitor.post("/sign-in", data={"key": ADMIN_KEY})
        for name, source in {"plain": "observed", "no_calls": "reported"}.items():
            run = await idle.client.run(runs[name].run_id)
            assert run.record_source == (await idle.http.get(f"/runs/{run.run_id}")).json()["record_source"] == source
            assert f"record {source} by" in (await visitor.get(f"/runs/{run.run_id}")).text
            print_run(run)
            assert f"The record ({source})" in "".join(capsys.readouterr())


async def test_a_call_that_the_gateway_cannot_read_leaves_no_verdict(idle, provider, monkeypatch):
    monkeypatch.setattr(Reply, "transcript", lambda _: 1 / 0)
    run = (await run_cases(idle, [case("no_result")]))["no_result"]
    assert (run.status, run.verdict) == ("error", "none") and "cannot read a model call" in run.message


async def test_a_wrong_key_halts_and_is_not_shown_to_the_agent(idle, provider):
    await idle.start()
    execution, (run,) = await idle.run(project([case("wrong_key")], CASES))
    assert execution.status == "halted"
    assert "check OPENAI_API_KEY and OPENAI_BASE_URL" in execution.model_dump_json()
    assert KEY[::-1].encode() not in await idle.stored_bytes()
    assert run.verdict == "none"


@pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")
async def test_a_sandbox_without_a_network_reaches_only_the_gateway(idle, provider, monkeypatch):
    monkeypatch.setenv("JURAT_PROGRAMS", "sandboxed")
    direct = f"import socket; assert socket.socket().connect_ex(('127.0.0.1', {provider.url.rpartition(':')[2]}))\n"
    agent = CASES | {"command": [sys.executable, "-S", "-c", direct + CASES["command"][-1]]}
    runs = await run_cases(idle, [case("plain"), case("broken_then_retried")], agent)
    for name, run in runs.items():
        assert (run.message, await steps(idle, run)) == (None, RECORDS[name])


def test_a_project_may_have_its_own_endpoint_which_never_gets_the_shared_key(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1/")
    own = {"A__OPENAI_API_KEY": "a", "A__OPENAI_BASE_URL": "http://127.0.0.1:2", "B__OPENAI_BASE_URL": "http://x"}
    secrets = Secrets({f"JURAT_PROJECT_SECRET_{name}": value for name, value in own.items()})
    with pytest.raises(NoEndpoint, match="needs OPENAI_API_KEY"):
        endpoint_of("OPENAI", secrets.of_project("c"))
    monkeypatch.setenv("OPENAI_API_KEY", "shared")
    assert endpoint_of("OPENAI", secrets.of_project("a"))[1:3] == ("http://127.0.0.1:2", "a")
    assert endpoint_of("OPENAI", secrets.of_project("c"))[1:3] == ("http://127.0.0.1:1/v1", "shared")
    with pytest.raises(NoEndpoint, match="its own OPENAI_API_KEY"):
        endpoint_of("OPENAI", secrets.of_project("b"))


def test_an_endpoint_of_the_agents_own_is_refused():
    with pytest.raises(ValidationError, match=r"remove `env\.OPENAI_BASE_URL`"):
        CommandAgent(**CASES, env={"OPENAI_BASE_URL": "http://127.0.0.1:1"})
    with pytest.raises(ValidationError, match="remove `base_url`"):
        CodingAgent(id="a", kind="codex", gateway=True, base_url="http://127.0.0.1:1")


@pytest.mark.parametrize(
    ("fields", "network"),
    [
        ({}, True),
        ({"gateway": True}, False),
        ({"gateway": True, "network": True}, True),
        ({"gateway": True, "mcp_servers": {"shop": {"command": "shop"}}}, False),
        ({"gateway": True, "mcp_servers": {"shop": {"command": "shop", "network": True}}}, True),
    ],
)
def test_a_coding_agent_with_the_gateway_has_no_network_unless_it_asks(fields, network):
    for agent in (CodingAgent(id="a", kind="codex", **fields), AcpAgent(id="a", kind="acp", command="a", **fields)):
        assert agent.network is type(agent).model_validate_json(agent.model_dump_json()).network is network
