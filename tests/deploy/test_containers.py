"""The image and docker-compose.yml. Needs TEST_DEPLOY=1, root, and the programs that docs/docker.md lists."""

import json
import os
import re
import sys
from functools import partial
from pathlib import Path

import httpx
import pytest

from jurat_cli.commands.servers import SERVICES
from tests.deploy.stand_ins import Engine
from tests.support.command import Jurat
from tests.support.projects import cases, project
from tests.support.waiting import free_port

pytestmark = pytest.mark.skipif(not os.environ.get("TEST_DEPLOY"), reason="set TEST_DEPLOY=1")

PORT = str(free_port())


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    engine = Engine(Path(os.environ.get("TEST_IMAGES") or tmp_path_factory.mktemp("c")))
    with engine.serving():
        engine.make_images()
        yield engine


@pytest.fixture(scope="module")
def compose(engine):
    files = ["-f", "docker-compose.yml", "-f", "tests/deploy/with_model.yml"]
    compose = partial(engine.run, "docker-compose", *files, JURAT_PORT=PORT)
    try:
        compose("up", "--no-build", "--wait", "--wait-timeout=120")
        yield compose
    finally:
        print(compose("logs", "--tail=20").stdout)
        compose("down", "--volumes", "--timeout=1")


@pytest.fixture
def client(compose, tmp_path):
    key = compose("run", "--rm", "credentials", "key").stdout.strip()
    return Jurat(tmp_path, JURAT_URL=f"http://127.0.0.1:{PORT}", JURAT_API_KEY=key)


def test_the_image_is_unprivileged_and_compiled_and_holds_tools_but_no_servers(engine):
    find = "find /opt/jurat -name 'nats-server*' -o -name rattler -o -name 'sandbox*.pyc'"
    script = f"id -u; git --version; bwrap --version; ssh -V; {find}"
    said = engine.run("podman", "run", "--rm", "--network=none", "--entrypoint=sh", "jurat", "-ec", script).stdout
    assert said.startswith("10001\ngit version")
    assert "jurat_runner/__pycache__/sandbox" in said
    assert "nats-server" not in said and "rattler" not in said


def test_only_the_api_is_published_and_it_asks_for_a_key(compose):
    containers = map(json.loads, compose("ps", "--format=json").stdout.splitlines())
    ports = [(one["Service"], port) for one in containers for port in one["Publishers"] or []]
    assert [(service, port["URL"]) for service, port in ports if port["PublishedPort"]] == [("api", "127.0.0.1")]
    assert httpx.get(f"http://127.0.0.1:{PORT}/v1/executions").status_code == 401


def test_a_service_holds_only_its_own_credentials(compose):
    more = {"api": {"POSTGRES_URL", "WEBHOOK_KEY"}, "notifier": {"WEBHOOK_KEY"}, "projector": {"POSTGRES_URL"}}
    for service in SERVICES:
        held = compose("exec", "-T", service, "grep", "-r", "", "/credentials").stdout
        assert set(re.findall(r"JURAT_(\w+_(?:URL|KEY))=", held)) == {"NATS_URL", *more.get(service, ())}
        assert f"nats://{service}:" in held


def test_an_execution_passes_and_outlasts_its_containers(compose, client):
    client.json("run", client.write(project(cases(3))))
    before = client.json("executions", "list")
    assert '"exp"' in json.dumps(before)
    compose("down", "--timeout=1")
    compose("up", "--no-build", "--wait", "--wait-timeout=120")
    assert client.json("executions", "list") == before


def test_the_tests_run_on_testcontainers_where_an_engine_answers(engine):
    def started():
        return engine.run("podman", "events", "--stream=false", "--filter=event=start").stdout.count("postgres:18")

    settings = {"RYUK_DISABLED": "true", "CONNECTION_MODE": "docker_host", "HOST_OVERRIDE": "127.0.0.1"}
    env = {f"TESTCONTAINERS_{name}": value for name, value in settings.items()}
    before = started()
    engine.run(sys.executable, "-m", "pytest", "-q", "tests/api/test_comparisons.py", **env)
    assert started() == before + 1
