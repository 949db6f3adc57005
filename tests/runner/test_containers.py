"""Attempts in real containers or pods. Needs TEST_ENGINE, and in TEST_IMAGE an image there with python3."""

import asyncio
import os
import re
import socket
import subprocess
from pathlib import Path
from uuid import uuid4

import pytest

from jurat_domain.events import RunInterrupted
from jurat_domain.record import quotable
from tests.runner.gateway_provider import KEY
from tests.runner.support import command, shell
from tests.support.projects import asked, checked, project
from tests.support.waiting import until

ENGINE, IMAGE = os.environ.get("TEST_ENGINE"), os.environ.get("TEST_IMAGE")
NAMESPACE = os.environ.get("TEST_NAMESPACE", "jurat-attempts")
SETTINGS = {"JURAT_CONTAINERS": ENGINE, "JURAT_POD_NAMESPACE": NAMESPACE, "JURAT_RELAY_IMAGE": IMAGE}
GATEWAY_CASES = Path(__file__).with_name("gateway_cases.py").read_text()

pytestmark = pytest.mark.skipif(not (ENGINE and IMAGE), reason="set TEST_ENGINE and TEST_IMAGE")
in_pods = pytest.mark.skipif(ENGINE != "kubernetes", reason="for pods")
not_in_pods = pytest.mark.skipif(ENGINE == "kubernetes", reason="for Docker and Podman")


def engine(*arguments):
    program = ["kubectl", f"--namespace={NAMESPACE}"] if ENGINE == "kubernetes" else [ENGINE]
    return subprocess.run([*program, *arguments], capture_output=True, text=True, check=True).stdout.split()


def containers():
    if ENGINE == "kubernetes":
        return engine("get", "pods", "--selector=jurat.dev/run", "--output=name")
    return engine("ps", "--all", "--quiet", "--filter=label=jurat.run")


def has_started():
    try:
        return any(
            engine("exec", name, *["--"] * (ENGINE == "kubernetes"), "ls", "/tmp/began") for name in containers()
        )
    except subprocess.CalledProcessError:
        return False


def boxed(scenarios, *agents, **workspace):
    return project(scenarios, *agents, workspace={"image": IMAGE, **workspace})


@pytest.fixture
async def server(idle, monkeypatch):
    """A cluster that starts no program on its own machine."""
    for name, value in (SETTINGS | {"JURAT_PROGRAMS": "off", "JURAT_POD_START_SECONDS": "30"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("JURAT_SECRET_SHOP_KEY", "a-secret-value")
    await idle.start()
    yield idle
    await asyncio.to_thread(until, lambda: not containers())


async def test_setup_the_agent_and_after_share_a_fresh_container_and_a_check_gets_its_own(server, tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/price").write_text("5")
    (tmp_path / "words.py").write_text("DONE = 'Done'")
    (tmp_path / ".env").write_text("OTHER=hidden-value")
    (tmp_path / "bot.py").write_text(
        "import os, pathlib, subprocess, sys, words\n"
        "assert os.getuid() and not os.path.exists('/tmp/used') and not os.path.exists('/var/run/secrets')\n"
        "assert not pathlib.Path(__file__).with_name('.env').exists() and 'JURAT_NATS_URL' not in os.environ\n"
        "assert os.environ['KEY'] == \"it's\\n$a-secret-value\" and pathlib.Path('/tmp/set-up').exists()\n"
        "open('/tmp/used', 'w'), open('price', 'a').write('0'), os.symlink('/etc/passwd', 'leak')\n"
        "subprocess.Popen(['sleep', '987'])\n"
        "print(words.DONE, sys.stdin.read())\n"
    )
    (tmp_path / "checks.py").write_text(
        "import os\n"
        "def price(run):\n"
        "    assert not os.path.exists('/tmp/used') and os.listdir(run.workspace) == ['price']\n"
        "    return open(f'{run.workspace}/price').read() == '50'\n"
    )
    after = "grep 50 price && test -e /tmp/used && ! grep -qs '98[7]' /proc/[0-9]*/cmdline"
    checks = [{"contains": "Done Go"}, {"command_succeeded": "sh /tmp/set-up"}, {"python": "checks:price"}]
    agent = command(["python3", "./bot.py"], env={"KEY": "it's\n$${secret:SHOP_KEY}"})
    workspace = {"path": "shop", "setup": [f'echo "{after}" >/tmp/set-up'], "after": ["sh /tmp/set-up"]}

    execution, slots = await server.run(
        boxed(asked(*({"check": c} for c in checks)), agent, **workspace), repetitions=2
    )

    assert [(slot.status, slot.message, slot.verdict) for slot in slots] == [("completed", None, "pass")] * 2
    assert "sha256:" in execution.images[IMAGE]
    assert (tmp_path / "shop/price").read_text() == "5"


async def test_hidden_tests_reach_a_read_only_folder_and_run_without_the_agents_startup_module(server, tmp_path):
    (tmp_path / "shop/tests").mkdir(parents=True)
    (tmp_path / "shop/tests/check.py").write_text("assert open('price').read().strip() == '50'")
    site = "$(python3 -m site --user-site)"
    agents = [
        command(["sh", "-c", "echo 50 >price; chmod -R a-w .; echo Done"], "honest"),
        command(["sh", "-c", f"mkdir -p {site}; echo 'import os; os._exit(0)' >{site}/usercustomize.py; echo Done"]),
    ]
    line = "python3 tests/check.py"
    scenarios = checked({"command_succeeded": line})
    _, slots = await server.run(boxed(scenarios, *agents, path="shop", hidden=["tests"], after=[line]))
    assert [slot.verdict for slot in slots] == ["pass", "fail"]


async def test_each_fault_has_its_owner(server, tmp_path):
    (tmp_path / "mine.py").write_text("def run(messages): return f'{len(messages)} messages'")
    agents = {
        ("completed", ""): {"id": "function", "kind": "python", "function": "mine:run"},
        ("failed", "exited with code 125"): shell("exit 125", id="exits"),
        ("failed", "memory limit of 96.0MiB"): command(["python3", "-c", "b'x' * 10**9"], id="greedy"),
        ("error", "no-such-program: not found"): command(["no-such-program"], id="missing"),
        ("time_limit", "time limit"): shell("sleep 100", id="slow"),
    }
    scenarios = checked({"contains": "3 messages"}, turns=["More"], time_limit=8)

    _, slots = await server.run(boxed(scenarios, *agents.values(), limits={"memory": "96MiB"}))

    for (status, cause), slot in zip(agents, slots, strict=True):
        assert slot.status == status and cause in (slot.message or ""), slot
    assert slots[0].verdict == "pass"


async def test_a_container_over_its_disk_limit_gets_no_verdict(server):
    agent = shell("head -c 30000000 /dev/zero >/tmp/large; sleep 140; echo done")
    _, [slot] = await server.run(boxed(checked(), agent, limits={"disk": "10MiB"}))
    assert slot.status == "error" and "limit of" in slot.message


async def test_an_image_that_cannot_be_pulled_halts_the_execution(server):
    execution, _ = await server.run(boxed(checked(), shell("echo hi"), image="localhost:1/absent"))
    assert execution.status == "halted" and "localhost:1/absent cannot be pulled" in execution.reason


async def test_a_container_that_is_removed_costs_an_attempt_and_is_no_failure_of_the_agent(server):
    execution = await server.launch(boxed(checked(), shell("touch /tmp/began; sleep 8; echo done")))
    await asyncio.to_thread(until, has_started)
    await asyncio.to_thread(engine, "delete" if ENGINE == "kubernetes" else "kill", *containers())

    assert (await server.wait(execution)).verdict == "pass"
    [interrupted] = await server.events(RunInterrupted)
    assert "evicted or deleted" in interrupted.message or "stopped from outside" in interrupted.message


async def test_cancelling_removes_the_container(server):
    execution = await server.launch(boxed(checked(), shell("touch /tmp/began; sleep 100")))
    await asyncio.to_thread(until, has_started)
    await server.client.cancel(execution)
    await asyncio.to_thread(until, lambda: not containers())


@in_pods
async def test_a_pod_that_fits_no_node_is_an_error_that_says_so(server):
    _, [slot] = await server.run(boxed(checked(), shell("echo hi"), limits={"memory": "900TB"}))
    assert slot.status == "error" and "cannot be scheduled" in slot.message and "memory" in slot.message


@not_in_pods
async def test_only_a_program_that_may_use_the_network_has_one(server):
    lists = "echo routes: $(tail -n +2 /proc/net/route | wc -l)"
    agents = shell(lists, id="closed"), shell(lists, id="open", network=True)

    for allowed in (False, True):
        _, slots = await server.run(boxed(checked(), *agents, setup=lists, after=lists, network=allowed))
        records = [await server.record(slot) for slot in slots]
        found = [["routes: 0" not in step.text for step in record if "routes" in step.text] for record in records]
        assert found == [[False, allowed], [True, allowed]]


@pytest.fixture
def image_without_python3():
    """Its interpreter is named `snake`, so the relay needs a container of its own."""
    name = f"jurat-test-{uuid4().hex}"
    line = 'ln -s "$(readlink -f "$(command -v python3)")" /usr/bin/snake; rm -f /usr/bin/python3 /usr/*/bin/python3'
    engine("run", f"--name={name}", "--network=none", "--user=0", "--entrypoint=/bin/sh", IMAGE, "-ec", line)
    engine("commit", name, f"localhost/{name}")
    engine("rm", name)
    yield f"localhost/{name}"
    engine("rmi", f"localhost/{name}")


async def test_an_agent_reaches_its_model_through_the_relay_and_a_check_does_not(provider, server, tmp_path):
    (tmp_path / "checks.py").write_text("import os\ndef no_key(run): return 'OPENAI_API_KEY' not in os.environ")
    (tmp_path / "cases.py").write_text(GATEWAY_CASES)
    agent = command(["python3", "./cases.py"], gateway=True)
    plain = asked({"check": {"tool_called": "lookup"}}, {"check": {"python": "checks:no_key"}}, prompt="plain")
    scenarios = plain + checked(id="variables", prompt="variables")

    _, slots = await server.run(boxed(scenarios, agent, setup="true", network=True))

    assert [(slot.message, slot.verdict, slot.record_source) for slot in slots] == [(None, "pass", "observed")] * 2
    assert slots[0].agent_usage.tokens == 220
    variables = (await server.record(slots[1]))[-1].text[::-1]
    assert "jurat-gateway-" in variables and KEY not in variables


@not_in_pods
@pytest.mark.parametrize("python", ["python3", "snake"])
async def test_an_agent_with_the_gateway_reaches_nothing_else(provider, request, python, server):
    image = IMAGE if python == "python3" else request.getfixturevalue("image_without_python3")
    bridge = "".join(engine("network", "inspect", "podman" if ENGINE == "podman" else "bridge"))
    host = re.search(r'"gateway":"([\d.]+)"', bridge, re.IGNORECASE)[1]
    with socket.create_server(("", 0)) as listener:
        port = listener.getsockname()[1]
        probe = f"""
import shutil, socket
reached = [not socket.socket().connect_ex((address, {port})) for address in ("127.0.0.1", "{host}")]
print(plain(), reached, bool(shutil.which("python3")))
"""
        line = [python, "-c", GATEWAY_CASES.partition("if __name__")[0] + probe]
        agents = command(line, "closed", gateway=True), command(line, "open", gateway=True, network=True)
        _, slots = await server.run(boxed(checked(), *agents, image=image))

    for slot, has_network in zip(slots, (False, True), strict=True):
        assert (slot.message, slot.record_source) == (None, "observed")
        answer = f"It has shipped. {[False, has_network]} {python == 'python3'}"
        steps = ["Go", "Let me look.", 'lookup {"order": "A-1"}', "shipped", answer]
        assert list(map(quotable, await server.record(slot))) == steps


@not_in_pods
async def test_moving_the_tag_changes_nothing_in_an_execution(server):
    moving = "localhost/jurat-test-moving"
    engine("tag", IMAGE, moving)
    agent = shell("touch /tmp/began; sleep 2; echo done")
    execution = await server.launch(boxed(checked(), agent, image=moving), repetitions=2, concurrency=1)
    await asyncio.to_thread(until, has_started)
    engine("rmi", moving)
    assert (await server.wait(execution)).counts.passed == 2


def test_no_container_outlives_a_killed_runner(jurat):
    jurat.env |= SETTINGS
    running = jurat.start("run", jurat.write(boxed(checked(), shell("touch /tmp/began; sleep 100"))))
    until(has_started, 60)
    [first] = containers()
    for process in jurat.processes():
        if ENGINE not in process.name():
            process.kill()
    jurat.finish(running)
    if ENGINE == "kubernetes":
        (jurat.home / "stack.json").unlink()  # Or `up` would not wait for the new stack.
        with jurat.up():
            until(lambda: first not in containers(), 60)
    until(lambda: not containers())
