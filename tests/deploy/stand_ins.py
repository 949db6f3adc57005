"""A private podman engine, with local stand-ins under the names of the official images. It pulls no image."""

import asyncio
import os
import shutil
import ssl
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

from jurat_stack.nats import nats_binary
from jurat_stack.postgres import postgres_programs
from tests.support.waiting import until

REPOSITORY = Path(__file__).parents[2]
BASE = "localhost/stand-in"

CONTAINERS = """
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
tmp_dir = "{folder}/tmp"
[network]
network_config_dir = "{folder}/networks"
"""
STORAGE = """
[storage]
driver = "overlay"
graphroot = "{folder}/storage"
runroot = "{folder}/run"
"""
NATS = f"""
FROM {BASE}
COPY nats-server /usr/local/bin/
RUN ln -s /bin/busybox /usr/local/bin/wget
ENTRYPOINT ["nats-server"]
"""
POSTGRES = f"""
FROM {BASE}
COPY postgres {{prefix}}
COPY start-postgres /
RUN useradd --uid 999 postgres && install -d -o postgres /var/lib/postgresql && ln -s {{prefix}}/bin/* /usr/local/bin/
USER postgres
ENTRYPOINT ["sh", "-e", "/start-postgres"]
"""
START_POSTGRES = """
export PGDATA=/var/lib/postgresql/data
if [ ! -d $PGDATA ]; then
    echo "${POSTGRES_PASSWORD:-$(cat "$POSTGRES_PASSWORD_FILE")}" > /tmp/password
    initdb --username "$POSTGRES_USER" --pwfile /tmp/password --auth scram-sha-256 --encoding UTF8 --no-sync
    echo 'host all all all scram-sha-256' >> $PGDATA/pg_hba.conf
    echo "CREATE DATABASE ${POSTGRES_DB:-$POSTGRES_USER}" | postgres --single postgres
fi
exec postgres -h '*'
"""


class Engine:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "containers.conf").write_text(CONTAINERS.format(folder=folder))
        (folder / "storage.conf").write_text(STORAGE.format(folder=folder))
        self.env = {
            **os.environ,
            "CONTAINERS_CONF": str(folder / "containers.conf"),
            "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
            "DOCKER_HOST": f"unix://{folder}/socket",
        }

    def run(self, *command, check=True, **env):
        done = subprocess.run(
            command, env=self.env | env, cwd=REPOSITORY, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def lacks(self, image):
        return self.run("podman", "image", "exists", image, check=False).returncode != 0

    def build(self, image, *arguments):
        self.run("buildah", "bud", "--isolation=chroot", "--layers", "--pull-never", "--tag", image, *arguments)

    def make_base(self):
        root = self.folder / "root"
        if not root.exists():
            self.run("debootstrap", "--variant=minbase", "--include=python3-venv,ca-certificates", "bookworm", root)
        self.run("chroot", root, "sh", "-c", "apt-get install -qq busybox && apt-get clean")
        # The build reaches its packages through whatever the host trusts.
        shutil.copy(ssl.get_default_verify_paths().cafile, root / "etc/host.pem")
        self.run("tar", "-C", root, "-cf", self.folder / "root.tar", ".")
        env = ["--change=ENV PIP_CERT=/etc/host.pem", "--change=ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin"]
        self.run("podman", "import", *env, self.folder / "root.tar", BASE)

    def make_servers(self):
        context = self.folder / "servers"
        shutil.rmtree(context, ignore_errors=True)
        prefix = asyncio.run(postgres_programs()).parent  # Its programs work only at this path.
        shutil.copytree(prefix, context / "postgres", symlinks=True)
        shutil.copy(nats_binary(), context)
        (context / "start-postgres").write_text(START_POSTGRES)
        for image, recipe in {"nats:2.15-alpine": NATS, "postgres:18": POSTGRES}.items():
            (context / "Dockerfile").write_text(recipe.format(prefix=prefix))
            self.build(f"docker.io/library/{image}", context)

    def make_images(self):
        if self.lacks(BASE):
            self.make_base()
        if self.lacks("docker.io/library/postgres:18"):
            self.make_servers()
        self.build("docker.io/library/jurat", f"--build-arg=BASE={BASE}", REPOSITORY)

    @contextmanager
    def serving(self):
        (self.folder / "socket").unlink(missing_ok=True)
        service = subprocess.Popen(["podman", "system", "service", "--time=0", self.env["DOCKER_HOST"]], env=self.env)
        stop = threading.Event()
        checks = threading.Thread(target=self._check_health, args=[stop])
        checks.start()
        try:
            until((self.folder / "socket").exists, 30)
            yield self
        finally:
            stop.set()
            checks.join()
            self.run("podman", "rm", "--all", "--force", "--volumes", "--time=0", check=False)
            service.terminate()
            service.wait()
            self.run("umount", self.folder / "storage/overlay", check=False)

    def _check_health(self, stop):
        """Podman leaves the timing of health checks to systemd, which a build machine may not run."""
        while not stop.wait(2):
            for container in self.run("podman", "ps", "-q", "--filter=health=starting", check=False).stdout.split():
                self.run("podman", "healthcheck", "run", container, check=False)
