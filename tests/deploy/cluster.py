"""Installs the chart, and a scripted model, on the cluster that KUBECONFIG names. Each gets a new namespace."""

import base64
import json
import os
import subprocess
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex

import httpx

from tests.support.command import Jurat
from tests.support.waiting import free_port

REPOSITORY = Path(__file__).parents[2]
CHART = REPOSITORY / "deploy/helm/jurat"
IMAGE = os.environ.get("TEST_CLUSTER_IMAGE", "")
RESTRICTED = "pod-security.kubernetes.io/enforce=restricted"
PATIENCE = 900


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE + 60, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def polled(condition, seconds=PATIENCE):
    """Return the condition's first true value. It asks once a second, since each question loads the cluster."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(httpx.HTTPError):  # A forwarded port drops with its pod.
            if value := condition():
                return value
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(1)


class Namespace:
    def __init__(self, name):
        self.name = name

    def kubectl(self, *arguments, **options):
        return output("kubectl", "--namespace", self.name, *arguments, **options)

    def pods(self, *selection):
        return json.loads(self.kubectl("get", "pods", *selection, "--output=json"))["items"]

    def secret(self, name, key):
        data = json.loads(self.kubectl("get", "secret", name, "--output=json"))["data"]
        return base64.b64decode(data[key]).decode()

    @contextmanager
    def forwarding(self, target, port):
        """Forward a local port, and give its number. Start kubectl again whenever it ends with its pod."""
        local, stop = free_port(), threading.Event()
        command = ["kubectl", "--namespace", self.name, "port-forward", target, f"{local}:{port}"]

        def keep_forwarding():
            while not stop.is_set():
                with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
                    while not stop.wait(0.5) and process.poll() is None:
                        pass
                    process.terminate()

        thread = threading.Thread(target=keep_forwarding)
        thread.start()
        try:
            yield local
        finally:
            stop.set()
            thread.join()

    def print_state(self):
        """Pytest shows it if the test fails."""
        print(self.kubectl("get", "pods"))
        logs = ["logs", "--selector=app.kubernetes.io/name", "--all-containers", "--prefix", "--ignore-errors"]
        with suppress(AssertionError):
            print(self.kubectl(*logs, "--tail=30"))


@contextmanager
def new_namespace():
    namespace = Namespace(f"jurat-test-{token_hex(3)}")
    output("kubectl", "create", "namespace", namespace.name)
    try:
        output("kubectl", "label", "namespace", namespace.name, RESTRICTED)
        yield namespace
    finally:
        namespace.print_state()
        output("kubectl", "delete", "namespace", namespace.name)


class Model:
    """The pod that runs model_pod.py."""

    def __init__(self, namespace, port, authority):
        self.host, self.authority = f"model.{namespace.name}.svc", authority
        self._http = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False)
        self.env = {"OPENAI_BASE_URL": f"http://{self.host}:8000/v1", "OPENAI_API_KEY": "sk-test-0123456789abcdef"}
        self.egress = [
            {"to": [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace.name}}}]}
        ]

    def calls(self, kind):
        """How often each ticket was asked about."""
        return Counter(polled(lambda: self._http.get("/calls").raise_for_status()).json().get(kind, {}))

    def waiting(self):
        """How many of the agents' calls have no answer yet."""
        return polled(lambda: self._http.get("/waiting").raise_for_status()).json()

    def delay(self, seconds):
        """Set how long an agent's call takes. It also applies to the calls that wait."""
        polled(lambda: self._http.put("/delay", json=seconds).raise_for_status())


@contextmanager
def model_pod(folder):
    with new_namespace() as namespace:
        request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out company.pem -subj /CN=company"
        output(*request.split(), "-addext", f"subjectAltName=DNS:model.{namespace.name}.svc", cwd=folder)
        scripts = [REPOSITORY / "tests/support/model.py", REPOSITORY / "tests/deploy/model_pod.py"]
        files = [f"--from-file={file}" for file in (*scripts, folder / "key.pem", folder / "company.pem")]
        namespace.kubectl("create", "configmap", "model", *files)
        manifest = (REPOSITORY / "tests/deploy/model_pod.yml").read_text().replace("$IMAGE", IMAGE)
        namespace.kubectl("apply", "--filename=-", input=manifest)
        namespace.kubectl("rollout", "status", "deployment/model", f"--timeout={PATIENCE}s")
        with namespace.forwarding("service/model", 8000) as port:
            yield Model(namespace, port, folder / "company.pem")


class Release:
    def __init__(self, namespace, port, model, folder):
        self.namespace, self.kubectl, self.model, self.folder = namespace, namespace.kubectl, model, folder
        self.url = f"http://127.0.0.1:{port}"

    def install(self, values, chart=CHART, image=IMAGE):
        common = {"env": self.model.env, "defaults": {"egress": self.model.egress}}
        files = ["--values", os.environ["TEST_CLUSTER_VALUES"]] if os.environ.get("TEST_CLUSTER_VALUES") else []
        for name, content in {"common.json": common, "own.json": values}.items():
            (self.folder / name).write_text(json.dumps(content))
            files += ["--values", self.folder / name]
        self.helm("install", chart, image, *files)
        self.key = self.namespace.secret("jurat-secrets", "first-key")
        self.jurat = Jurat(self.folder, JURAT_URL=self.url, JURAT_API_KEY=self.key)
        self.get("/executions")

    def helm(self, action, chart, image, *more):
        repository, _, tag = image.rpartition(":")
        chosen = ["--set-string", f"image.repository={repository},image.tag={tag}"]
        waiting = ["--wait", "--wait-for-jobs", f"--timeout={PATIENCE}s"]
        output("helm", "--namespace", self.namespace.name, action, "jurat", chart, *chosen, *waiting, *more)

    def settle(self):
        """Wait until every pod is of its newest template and ready, and those that were replaced have ended."""
        self.kubectl("rollout", "status", "deployment,statefulset", f"--timeout={PATIENCE}s")
        polled(lambda: not any("deletionTimestamp" in pod["metadata"] for pod in self.namespace.pods()))

    def kill(self, service):
        """Delete a service's pods, and give them no time to clean up. The kubelet kills them after two seconds."""
        selector = f"--selector=app.kubernetes.io/component={service}"
        self.kubectl("delete", "pods", selector, "--grace-period=1")

    def get(self, path, **parameters):
        headers = {"Authorization": f"Bearer {self.key}"}

        def ask():
            return httpx.get(f"{self.url}/v1{path}", params=parameters, headers=headers, timeout=30, trust_env=False)

        return polled(lambda: ask().raise_for_status()).json()

    def launch(self, project):
        """Launch with the command in an API pod, which is always of the server's own release."""
        script = (
            "cd $(mktemp -d) && read -r JURAT_API_KEY && cat > jurat.yaml && export JURAT_API_KEY "
            "JURAT_URL=http://127.0.0.1:8420 && jurat apply > /dev/null && jurat executions launch exp"
        )
        given = f"{self.key}\n{json.dumps(project)}"
        self.kubectl(
            "exec", "--stdin", "deployment/jurat-api", "--container=api", "--", "sh", "-c", script, input=given
        )
        return self.get("/executions")["data"][0]["id"]

    def execution(self, id):
        return self.get(f"/executions/{id}")

    def ended(self, id):
        polled(lambda: self.execution(id)["status"] != "running")
        return self.execution(id)

    def slots(self, id):
        page = self.get(f"/executions/{id}/slots", limit=1000)
        slots = page["data"]
        while page["next_cursor"]:
            page = self.get(f"/executions/{id}/slots", limit=1000, cursor=page["next_cursor"])
            slots += page["data"]
        return slots

    @contextmanager
    def operator(self):
        """Give the command with the operator's login, set up as docs/backup.md says."""
        (self.folder / "ca.crt").write_text(self.namespace.secret("jurat-nats-tls", "ca.crt"))
        password = self.namespace.secret("jurat-secrets", "nats-operator")
        with self.namespace.forwarding("pod/jurat-nats-0", 4222) as port:
            yield Jurat(
                self.folder,
                JURAT_NATS_URL=f"tls://operator:{password}@localhost:{port}",
                JURAT_NATS_CA="ca.crt",
                JURAT_NATS_REPLY_PREFIX="_JURAT.api",
                JURAT_NATS_REPLICAS="3",
            )


@contextmanager
def new_release(model, folder):
    """Give a release that is not installed yet."""
    with new_namespace() as namespace, namespace.forwarding("service/jurat-api", 8420) as port:
        try:
            yield Release(namespace, port, model, folder)
        finally:
            output("kubectl", "delete", "namespace", f"{namespace.name}-attempts", "--ignore-not-found")
