"""The chart on a real API server, and its NATS configuration on real servers. No pod runs.

Needs TEST_DEPLOY=1, and helm, kubectl, kube-apiserver, etcd, openssl and bwrap on the PATH.
"""

import asyncio
import base64
import json
import os
import re
import socket
import ssl
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import nats
import pytest
import yaml

from jurat_bus import subjects
from jurat_bus.broker import Broker
from jurat_bus.log import now
from jurat_bus.settings import BusSettings
from jurat_cli.commands.servers import SERVICES
from jurat_domain.events import RunStarted
from jurat_domain.plan import run_id
from jurat_stack.nats import nats_binary
from tests.support.waiting import eventually, free_port, until

pytestmark = pytest.mark.skipif(not os.environ.get("TEST_DEPLOY"), reason="set TEST_DEPLOY=1")

CHART = Path(__file__).parents[2] / "deploy/helm/jurat"
SECRETS = "secrets.models=models,secrets.agents=agents"
LOGIN = "nats.logins[0].name=my.shop,nats.logins[0].role=publisher"
EXISTING = (
    "nats.bundled=false,nats.existing.urlSecret=urls,nats.existing.credentialsSecret=creds,nats.existing.caSecret=ca,"
    "nats.existing.certificateSecret=client,postgres.bundled=false,postgres.existing.urlSecret=db,secrets.existing=own"
)


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def output(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def values(*settings):
    return ["--set", ",".join(["image.repository=jurat", *settings])]


def rendered(*settings):
    documents = yaml.safe_load_all(output("helm", "template", "jurat", CHART, "-n", "default", *values(*settings)))
    return {(each["kind"], each["metadata"]["name"].removeprefix("jurat-")): each for each in documents if each}


def pods(objects):
    templates = [each["spec"]["template"] for each in objects if "template" in each.get("spec", {})]
    return {pod["spec"]["containers"][0]["name"]: pod for pod in templates}


@contextmanager
def running(log, *command, **options):
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def kubernetes(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("kubernetes"), free_port()
    store, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    token, key = os.urandom(16).hex(), folder / "accounts.key"
    output("openssl", "genrsa", "-out", key, "2048")
    (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(folder / "apiserver.crt")}
    config = {
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "strict"}}],
        "current-context": "test",
    }
    (folder / "config").write_text(json.dumps(config))
    etcd = f"--data-dir={folder}/etcd --listen-client-urls={store} --advertise-client-urls={store}"
    api = (
        f"--etcd-servers={store} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port} "
        f"--endpoint-reconciler-type=none --cert-dir={folder} --token-auth-file={folder}/tokens "
        f"--authorization-mode=RBAC --service-account-issuer=test --service-account-key-file={key} "
        f"--service-account-signing-key-file={key} --service-cluster-ip-range=10.0.0.0/24"
    )
    with (
        pytest.MonkeyPatch.context() as patch,
        running(folder / "etcd.log", "etcd", *etcd.split(), f"--listen-peer-urls={peers}"),
        running(folder / "api.log", "kube-apiserver", *api.split()),
    ):
        patch.setenv("KUBECONFIG", str(folder / "config"))
        patch.setenv("KUBECACHEDIR", str(folder / "cache"))
        until(lambda: run("kubectl", "get", "--raw", "/readyz").returncode == 0, 120)
        output("kubectl", "create", "namespace", "strict")
        output("kubectl", "label", "namespace", "strict", "pod-security.kubernetes.io/enforce=restricted")
        output("kubectl", "create", "serviceaccount", "default")
        yield


def installed(kinds, release):
    selector = f"app.kubernetes.io/instance={release}"
    return json.loads(output("kubectl", "get", kinds, "-l", selector, "-o", "json"))["items"]


def admit(templates):
    """The level is enforced on pods alone, and no controller is there to make them."""
    items = []
    for name, pod in templates.items():
        claim = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
        spec = pod["spec"] | {"volumes": pod["spec"]["volumes"] + claim}
        items.append({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec})
    every = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    return run("kubectl", "create", "--dry-run=server", "-f", "-", input=every)


def test_it_installs_at_the_restricted_level_and_an_upgrade_keeps_its_secrets(kubernetes):
    output("helm", "install", "jurat", CHART, *values(SECRETS))
    before = {each["metadata"]["name"]: each["data"] for each in installed("secrets", "jurat")}
    (first_job,) = installed("jobs", "jurat")
    output("helm", "upgrade", "jurat", CHART, *values(LOGIN, "image.tag=b,ingress.enabled=true,ingress.host=j.example"))
    after = {each["metadata"]["name"]: each["data"] for each in installed("secrets", "jurat")}
    assert after["jurat-secrets"].pop("login-publisher-my.shop")
    assert after == before
    (job,) = installed("jobs", "jurat")
    assert job["metadata"]["name"] != first_job["metadata"]["name"]

    templates = pods(installed("deployments,statefulsets,jobs", "jurat"))
    assert set(templates) == {*SERVICES, "nats", "postgres", "provision"}
    assert admit(templates).stdout.count("created") == len(templates)
    assert not any(pod["spec"]["automountServiceAccountToken"] for pod in templates.values())
    guarded = [each["spec"]["podSelector"]["matchLabels"] for each in installed("networkpolicies", "jurat")]
    assert all(any(pod["metadata"]["labels"].items() >= g.items() for g in guarded) for pod in templates.values())


def test_with_existing_servers_it_brings_none_and_makes_no_secret(kubernetes):
    output("helm", "install", "other", CHART, *values(EXISTING))
    assert installed("statefulsets,secrets", "other") == []
    assert admit(pods(installed("deployments,jobs", "other"))).stdout.count("created") == len(SERVICES) + 1


def test_the_sandbox_takes_only_the_runner_past_the_restricted_level(kubernetes):
    done = admit(pods(rendered("sandbox.enabled=true").values()))
    assert re.findall(r'pods "(\w+)" is forbidden: violates PodSecurity', done.stderr) == ["runner"]


def test_only_the_runner_may_start_attempts_and_only_in_their_namespace(kubernetes):
    output(
        "helm",
        "install",
        "pods",
        CHART,
        *values("containers.enabled=true,containers.quota.pods=50,companyCa.secret=ca"),
    )

    def may(service, namespace, *action):
        account = f"--as=system:serviceaccount:strict:pods-jurat-{service}"
        return run("kubectl", "auth", "can-i", *action, account, "-n", namespace).stdout.strip() == "yes"

    for action in [(verb, "pods") for verb in ("create", "watch", "delete")] + [("get", "pods", "--subresource=exec")]:
        assert may("runner", "strict-attempts", *action)
        assert not may("runner", "strict", *action)
        assert not may("api", "strict-attempts", *action)
    assert not may("runner", "strict-attempts", "get", "secrets")

    templates = pods(installed("deployments,statefulsets,jobs", "pods"))
    assert [name for name, pod in templates.items() if pod["spec"]["automountServiceAccountToken"]] == ["runner"]
    assert admit(templates).stdout.count("created") == len(templates)
    output("kubectl", "-n", "strict-attempts", "create", "serviceaccount", "default")
    lax = run("kubectl", "-n", "strict-attempts", "run", "lax", "--image=jurat", "--dry-run=server")
    assert "violates PodSecurity" in lax.stderr


def test_attempts_have_no_network_unless_they_ask_and_the_runner_reaches_the_api():
    mirror = "containers.egress[0].ports[0].port=3128"
    objects = rendered("containers.enabled=true,containers.namespace=work,containers.pullSecrets={a,b}", mirror)
    closed, online = (objects["NetworkPolicy", name] for name in ("attempts", "attempts-online"))
    assert closed["metadata"]["namespace"] == online["metadata"]["namespace"] == "work"
    assert closed["spec"] == {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}
    assert online["spec"]["podSelector"] == {"matchLabels": {"jurat.dev/network": "true"}}
    _, internet, exception = online["spec"]["egress"]
    assert {"10.0.0.0/8", "169.254.0.0/16"} <= set(internet["to"][0]["ipBlock"]["except"])
    assert exception == {"ports": [{"port": 3128}]}

    to_api = {"ports": [{"port": 443}, {"port": 6443}]}
    assert [name for name in SERVICES if to_api in objects["NetworkPolicy", name]["spec"]["egress"]] == ["runner"]
    env = {each["name"]: each.get("value") for each in pods(objects.values())["runner"]["spec"]["containers"][0]["env"]}
    settings = {
        "CONTAINERS": "kubernetes",
        "POD_NAMESPACE": "work",
        "POD_PULL_SECRETS": "a,b",
        "RELAY_IMAGE": "jurat:0.1.0",
    }
    assert {name: env[f"JURAT_{name}"] for name in settings} == settings

    existing = rendered("containers.enabled=true,containers.createNamespace=false,networkPolicy.enabled=false")
    assert {name for kind, name in existing if kind in ("Namespace", "NetworkPolicy")} == {
        "attempts",
        "attempts-online",
    }


def test_a_service_takes_its_own_account_labels_and_volumes():
    objects = rendered(
        "services.judge.serviceAccount.annotations.role=judges,services.runner.serviceAccount.name=mine",
        r"defaults.podLabels.team=ai,defaults.podLabels.app\.kubernetes\.io/name=other",
        "services.api.extraVolumes[0].name=ssh,services.api.extraVolumes[0].secret.secretName=ssh",
        "services.api.extraVolumeMounts[0].name=ssh,services.api.extraVolumeMounts[0].mountPath=/ssh",
    )
    accounts = {
        name: each["metadata"]["annotations"] for (kind, name), each in objects.items() if kind == "ServiceAccount"
    }
    assert accounts == {name: {} for name in (*SERVICES, "provision") if name != "runner"} | {
        "judge": {"role": "judges"}
    }
    templates = pods(objects.values())
    assert [templates[name]["spec"]["serviceAccountName"] for name in ("judge", "runner")] == ["jurat-judge", "mine"]
    assert templates["api"]["metadata"]["labels"].items() >= {"team": "ai", "app.kubernetes.io/name": "jurat"}.items()
    assert {"name": "ssh", "secret": {"secretName": "ssh"}} in templates["api"]["spec"]["volumes"]
    assert [name for name, pod in templates.items() if '"/ssh"' in json.dumps(pod)] == ["api"]


def test_only_the_services_ask_to_be_scraped():
    annotations = {name: pod["metadata"].get("annotations", {}) for name, pod in pods(rendered().values()).items()}
    assert {name for name, own in annotations.items() if "prometheus.io/scrape" in own} == set(SERVICES)


def test_each_secret_reaches_only_those_who_need_it():
    templates = {name: json.dumps(pod) for name, pod in pods(rendered(SECRETS).values()).items()}
    for secret, holders in {
        '"name": "models"': {"importer", "judge", "runner"},
        '"name": "agents"': {"api", "importer", "notifier", "runner"},
        '"key": "postgres"': {"api", "postgres", "projector", "provision"},
        '"key": "webhook-key"': {"api", "notifier"},
        '"key": "first-key"': {"provision"},
        '"key": "nats-verdict"': {"nats", "verdict"},
    }.items():
        assert {name for name, pod in templates.items() if secret in pod} == holders


def test_a_login_can_be_limited_to_a_project():
    logins = [
        f"nats.logins[{n}].name=shop,nats.logins[{n}].role={role},nats.logins[{n}].project={name}"
        for n, (role, name) in enumerate([("publisher", "team.a"), ("follower", "team.a"), ("follower", "default")])
    ]
    objects = rendered(*logins)
    (config,) = objects["ConfigMap", "nats"]["data"].values()

    for wanted in ("team.a+publisher-shop", "jurat.inbox.project.team~a.shop", "jurat.events.project.team~a.>"):
        assert wanted in config
    assert "which" not in config and "project.default" not in config
    assert "team.a.login-publisher-shop" in objects["Secret", "secrets"]["data"]


def test_keda_takes_over_the_replicas_of_runner_and_judge():
    objects = rendered("keda.enabled=true")
    scaled = {name for kind, name in objects if kind == "ScaledObject"}
    unset = {name for name in SERVICES if "replicas" not in objects["Deployment", name]["spec"]}
    assert scaled == unset == {"judge", "runner"}


@pytest.mark.parametrize(
    ("fault", "name"),
    [
        ("nats.replicas=2", "nats.replicas"),
        ("services.runer.replicas=1", "runer"),
        ("nats.bundled=false", "nats.existing.urlSecret"),
        ("companyCa.secret=a,companyCa.configMap=b", "companyCa"),
        ("containers.enabled=true,containers.namespace=default", "containers.namespace"),
        ("containers.enabled=true,defaults.serviceAccount.name=default", "serviceAccount.name"),
    ],
)
def test_bad_values_are_refused_by_name(fault, name):
    done = run("helm", "template", "jurat", CHART, "-n", "default", *values(fault))
    assert done.returncode
    assert re.search(name, done.stderr)


def environment(pod, secrets, name=""):
    """As a kubelet would fill it in."""
    found = {}
    for entry in pod["spec"]["containers"][0]["env"]:
        source = entry.get("valueFrom", {}).get("secretKeyRef")
        value = secrets[source["key"]] if source else entry.get("value", name)
        found[entry["name"]] = re.sub(r"\$\((\w+)\)", lambda variable: found[variable[1]], value)
    return found


async def test_the_bundled_servers_form_a_cluster_over_tls_that_outlasts_the_loss_of_one(tmp_path, monkeypatch):
    objects = rendered(LOGIN)
    templates = pods(objects.values())
    data = objects["Secret", "secrets"]["data"] | objects["Secret", "nats-tls"]["data"]
    secrets = {key: base64.b64decode(value).decode() for key, value in data.items()}
    hosts = {f"jurat-nats-{n}.jurat-nats.default.svc": f"127.0.0.{n + 2}" for n in range(3)}
    (tmp_path / "hosts").write_text("".join(f"{address} {host}\n" for host, address in hosts.items()))
    for file in ("ca.crt", "tls.crt", "tls.key"):
        (tmp_path / file).write_text(secrets[file])
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *more: resolve(hosts.get(host, host), *more))
    ports = {port: str(free_port()) for port in ("4222", "6222", "8222")}

    def here(text):
        text = re.sub(r"\b[468]222\b", lambda port: ports[port[0]], text)
        return re.sub("/etc/nats-tls|/var/run/nats", str(tmp_path), text)

    def broker(name):
        with monkeypatch.context() as patch:
            for variable, value in environment(templates[name], secrets).items():
                patch.setenv(variable, here(value))
            return Broker(BusSettings())

    async with asyncio.timeout(90):
        with ExitStack() as stack:
            servers = []
            for host, address in hosts.items():
                pod = host.partition(".")[0]
                config = here(objects["ConfigMap", "nats"]["data"]["nats.conf"]).replace("/data", f"{tmp_path}/{pod}")
                (tmp_path / f"{pod}.conf").write_text(re.sub(r"\bport: ", f"listen: {address}:", config))
                env = {name: here(value) for name, value in environment(templates["nats"], secrets, pod).items()}
                named = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--ro-bind", tmp_path / "hosts"]
                command = [*named, "/etc/hosts", nats_binary(), "--config", tmp_path / f"{pod}.conf"]
                log = tmp_path / f"{pod}.log"
                servers.append(stack.enter_context(running(log, *command, env=os.environ | env)))
                await eventually(lambda log=log: "Server is ready" in log.read_text() or servers[-1].poll())
                assert servers[-1].poll() is None, log.read_text()

            provision, runner = broker("provision"), broker("runner")
            await provision.open_log()
            log = await runner.open_log()
            info = await log.stream.api(f"STREAM.INFO.{log.stream.name}", {})
            assert len(info["cluster"]["replicas"]) == 2

            login = f"publisher-my.shop:{secrets['login-publisher-my.shop']}"
            trust = ssl.create_default_context(cafile=tmp_path / "ca.crt")
            async with await nats.connect(here(f"tls://{login}@{next(iter(hosts))}:4222"), tls=trust) as shop:
                assert json.loads((await shop.request(subjects.inbox("my.shop"), b"{}", 10)).data)["seq"] == 1

            servers[int(info["cluster"]["leader"][-1])].kill()
            assert await log.append(RunStarted(at=now(), run_id=run_id("e", 0), attempt=1))
            await provision.stop()
            await runner.stop()
