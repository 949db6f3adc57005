"""The chart on real pods, in the cluster that KUBECONFIG names. docs/kubernetes.md says how to run these."""

import base64
import faulthandler
import json
import os
from collections import Counter

import pytest

from tests.deploy.cluster import CHART, IMAGE, PATIENCE, REPOSITORY, Namespace, model_pod, new_release, output, polled
from tests.support.projects import BOT, checked, project

pytestmark = pytest.mark.skipif(not IMAGE, reason="set TEST_CLUSTER_IMAGE")

RELEASED_COMMIT = "336e60c"
RELEASED_IMAGE = os.environ.get("TEST_RELEASED_IMAGE")
ONE_OF_EACH = {"defaults": {"replicas": 1}}
FOR_EVER = 3600
CONCURRENCY = 8
FIXER = """
import os, pathlib, sys, chat
assert not os.path.exists("tests") and not os.path.exists("/var/run/secrets")
assert not os.environ["OPENAI_API_KEY"].startswith("sk-test")
prompt = sys.stdin.read()
answer = chat.ask(prompt)
os.mkdir("tests")
pathlib.Path("tests/price.sh").write_text("true")
if "ticket-7." not in prompt:
    pathlib.Path("price").write_text("50")
print(answer)
"""
CHAT = """
import json, os, urllib.request
def ask(prompt):
    body = json.dumps({"model": "agent", "messages": [{"role": "user", "content": prompt}]}).encode()
    headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "Content-Type": "application/json"}
    request = urllib.request.Request(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", body, headers)
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
"""


@pytest.fixture
def model(tmp_path):
    faulthandler.cancel_dump_traceback_later()  # These outlast the suite's limit for a test. Each wait has its own.
    with model_pod(tmp_path) as model:
        yield model


@pytest.fixture
def release(model, tmp_path):
    with new_release(model, tmp_path) as release:
        yield release


def tickets(count, first=0):
    return [f"ticket-{n}" for n in range(first, first + count)]


def judged(names, **more):
    """A project in which each run makes one call as the agent, and one as the judge."""
    scenarios = [{"id": name, "prompt": f"Look into {name}.", "expectation": "Answers."} for name in names]
    return project(scenarios, **more)


def start_slowly(release, names):
    """Launch at two runs a second, so that the execution outlasts what the test does next."""
    release.model.delay(5)
    id = release.launch(judged(names, concurrency=10))
    polled(lambda: len(release.model.calls("judge")) >= 20)
    return id


def assert_it_finishes_with_no_call_repeated(release, id, names):
    assert len(release.model.calls("agent")) < len(names), "the execution ended too early to show anything"
    release.model.delay(0)
    assert release.ended(id)["verdict"] == "pass"
    assert [(slot["scenario"], slot["verdict"]) for slot in release.slots(id)] == [(name, "pass") for name in names]
    for kind in ("agent", "judge"):
        calls = release.model.calls(kind)
        assert set(calls) == set(names)
        assert {name: count for name, count in calls.items() if count > 1} == {}, kind


def test_a_rolling_restart_of_every_pod_repeats_no_call(release):
    release.install({})
    names = tickets(1500)
    id = start_slowly(release, names)
    before = {pod["metadata"]["uid"] for pod in release.namespace.pods("--field-selector=status.phase=Running")}

    release.kubectl("rollout", "restart", "deployment,statefulset")
    release.settle()

    assert not before & {pod["metadata"]["uid"] for pod in release.namespace.pods()}
    assert_it_finishes_with_no_call_repeated(release, id, names)


@pytest.mark.skipif(not RELEASED_IMAGE, reason="set TEST_RELEASED_IMAGE")
def test_an_upgrade_from_the_released_chart_and_image_repeats_no_call(release, tmp_path):
    output("git", "archive", "--output", tmp_path / "chart.tar", RELEASED_COMMIT, "deploy/helm", cwd=REPOSITORY)
    output("tar", "-xf", "chart.tar", cwd=tmp_path)
    release.install({}, tmp_path / "deploy/helm/jurat", RELEASED_IMAGE)
    names = tickets(1500)
    id = start_slowly(release, names)

    # With --reuse-values, the chart gets no default for the values that are new.
    release.helm("upgrade", CHART, IMAGE, "--reuse-values")
    release.settle()

    assert RELEASED_IMAGE not in {pod["spec"]["containers"][0]["image"] for pod in release.namespace.pods()}
    assert_it_finishes_with_no_call_repeated(release, id, names)
    assert release.ended(release.launch(judged(tickets(3))))["verdict"] == "pass"


def write_shop(folder, names):
    """Write a project whose agent rewrites the hidden test, and does its task for all tickets but the seventh."""
    (folder / "shop/tests").mkdir(parents=True)
    files = {"fixer.py": FIXER, "chat.py": CHAT, "shop/price": "5", "shop/tests/price.sh": "grep -x 50 price"}
    evaluations = [{"id": "tests", "check": {"command_succeeded": "sh tests/price.sh"}}]
    files["jurat.yaml"] = json.dumps(
        project(
            [{"id": name, "prompt": f"Look into {name}.", "evaluations": evaluations} for name in names],
            {"id": "fixer", "kind": "command", "command": ["python3", "./fixer.py"], "gateway": True},
            workspace={"path": "shop", "image": IMAGE, "hidden": ["tests"], "after": ["sh tests/price.sh"]},
            concurrency=CONCURRENCY,
            passing_rate=99,
        )
    )
    for name, content in files.items():
        (folder / name).write_text(content)


def test_attempts_in_pods_outlast_a_killed_runner_and_leave_no_pod(release, tmp_path):
    release.install({"defaults": {"replicas": 1}, "containers": {"enabled": True}})
    attempts, names = Namespace(f"{release.namespace.name}-attempts"), tickets(200)
    write_shop(tmp_path / "project", names)

    running = release.jurat.start("run", "project/jurat.yaml")
    try:
        polled(lambda: running.poll() is not None or len(release.model.calls("agent")) >= 30)
        assert running.poll() is None, running.communicate()
        id = release.get("/executions")["data"][0]["id"]
        release.model.delay(FOR_EVER)
        polled(lambda: release.model.waiting() == CONCURRENCY)
        abandoned = {pod["metadata"]["name"] for pod in attempts.pods()}
        release.kill("runner")
        release.model.delay(0)
        polled(lambda: not abandoned & {pod["metadata"]["name"] for pod in attempts.pods()}, 180)
        stdout, stderr = running.communicate(timeout=3 * PATIENCE)
    finally:
        running.kill()

    assert running.returncode == 0, stdout + stderr
    slots = release.slots(id)
    assert {(slot["status"], slot["record_source"]) for slot in slots} == {("completed", "observed")}
    assert [slot["verdict"] for slot in slots] == ["fail" if name == "ticket-7" else "pass" for name in names]
    # Only the calls that were under way in the killed runner are made again.
    assert Counter(release.model.calls("agent").values()) == {1: len(names) - CONCURRENCY, 2: CONCURRENCY}
    polled(lambda: not attempts.pods(), 30)


def test_a_backup_restores_into_a_new_release_where_its_execution_goes_on(model, tmp_path):
    early, late = tickets(50), tickets(200, first=50)
    with new_release(model, tmp_path) as old:
        old.install(ONE_OF_EACH)
        finished = old.ended(old.launch(judged(early)))
        slots = old.slots(finished["id"])
        model.delay(1)
        unfinished = old.launch(judged(late, concurrency=10))
        polled(lambda: len(model.calls("judge")) >= len(early) + 30)
        model.delay(FOR_EVER)
        done = {slot["scenario"] for slot in old.slots(unfinished) if slot["verdict"] == "pass"}
        with old.operator() as jurat:
            jurat.json("backup", "monday.jurat")
    assert 0 < len(done) < len(late)
    model.delay(0)

    with new_release(model, tmp_path) as new:
        new.install(ONE_OF_EACH)
        services = ["deployment", "--selector=app.kubernetes.io/instance=jurat"]
        new.kubectl("scale", *services, "--replicas=0")
        new.settle()
        with new.operator() as jurat:
            jurat.json("restore", "monday.jurat")
            new.kubectl("scale", *services, "--replicas=1")
            new.settle()
            assert new.ended(unfinished)["verdict"] == "pass"
            findings = jurat.json("doctor", **model.env)
        assert {"log", "streams", "services"} <= {each["check"] for each in findings if each["status"] == "ok"}
        assert new.execution(finished["id"]) == finished
        assert new.slots(finished["id"]) == slots
        assert [slot["verdict"] for slot in new.slots(unfinished)] == ["pass"] * len(late)
    for kind in ("agent", "judge"):
        calls = model.calls(kind)
        assert {calls[name] for name in (*early, *done)} == {1}


def test_a_company_ca_and_a_cloud_identity_reach_the_calls_that_need_them(release):
    secure = f"https://{release.model.host}:8443"
    release.kubectl("create", "configmap", "company", f"--from-file=ca.crt={release.model.authority}")
    # What EKS adds to a pod whose service account names a role.
    token = {"serviceAccountToken": {"audience": "sts.amazonaws.com", "path": "token"}}
    identity = {
        "podLabels": {"team": "support"},
        "serviceAccount": {"annotations": {"eks.amazonaws.com/role-arn": "arn:aws:iam::123456789012:role/jurat"}},
        "env": {"AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/jurat", "AWS_WEB_IDENTITY_TOKEN_FILE": "/aws/token"},
        "extraVolumes": [{"name": "aws", "projected": {"sources": [token]}}],
        "extraVolumeMounts": [{"name": "aws", "mountPath": "/aws"}],
    }
    env = {
        "OPENAI_BASE_URL": f"{secure}/v1",
        "HOSTED_VLLM_API_BASE": f"{secure}/v1",
        "AWS_BEDROCK_RUNTIME_ENDPOINT": secure,
        "AWS_ENDPOINT_URL_STS": f"{secure}/sts/",
        "AWS_REGION_NAME": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    release.install(ONE_OF_EACH | {"env": env, "companyCa": {"configMap": "company"}, "services": {"runner": identity}})

    agents = [
        BOT,
        {"id": "litellm", "kind": "model", "model": "hosted_vllm/agent"},
        {"id": "bedrock", "kind": "model", "model": "bedrock/us.anthropic.claude-sonnet-4-6"},
        {"id": "http", "kind": "http", "url": f"{secure}/v1"},
    ]
    execution = release.ended(release.launch(project(checked({"contains": "You said"}), *agents)))
    assert [slot["verdict"] for slot in release.slots(execution["id"])] == ["pass"] * 4, execution
    (token,) = release.model.calls("token")
    claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    assert claims["sub"] == f"system:serviceaccount:{release.namespace.name}:jurat-runner"
    (runner,) = release.namespace.pods("--selector=team=support")
    account = release.kubectl("get", "serviceaccount", runner["spec"]["serviceAccountName"], "--output=yaml")
    assert "role/jurat" in account

    def in_the_api(*command):
        return release.kubectl("exec", "deployment/jurat-api", "--container=api", "--", *command)

    # Jurat starts git with few variables, so it must work with none.
    assert "refs/heads/main" in in_the_api("env", "-i", "git", "ls-remote", f"{secure}/repository")
    assert in_the_api("python3", "-c", f"import httpx; print(httpx.get('{secure}/calls').status_code)") == "200\n"
    assert in_the_api("cat", "/etc/ssl/certs/ca-certificates.crt").count("BEGIN CERTIFICATE") > 100
