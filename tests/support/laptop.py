"""A client whose files the services cannot see."""

import io
import json
import os
import subprocess
import tarfile
from contextlib import asynccontextmanager

from jurat_client import AsyncClient
from jurat_domain.project import ProjectLaunch
from jurat_formats.project_file import read_project
from tests.support.cluster import ADMIN_KEY


class Laptop:
    """Holds projects in a folder that exists only while the client works, and never while the server does."""

    def __init__(self, cluster):
        self.cluster = cluster
        self._shown, self._hidden = cluster.folder / "laptop", cluster.folder / "elsewhere"
        self.sent = []

    def write(self, files):
        """Paths are relative to the project's folder. A text that starts with #! is executable."""
        for name, text in files.items():
            (path := self.path(name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)

    def path(self, name):
        return self._hidden / os.path.normpath(f"project/{name}")

    def git(self, folder, *arguments):
        line = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments]
        subprocess.run(line, cwd=self.path(folder), check=True, capture_output=True)

    @asynccontextmanager
    async def _client(self, key, name):
        async def hide(request):
            self._shown.rename(self._hidden)
            if request.url.path == "/v1/files":
                with tarfile.open(fileobj=io.BytesIO(request.content)) as archive:
                    self.sent += [archive.extractfile(member).read().decode() for member in archive]

        async def show(response):
            # A launch is answered while runs are under way, so the folder stays away after one.
            if not (response.is_success and response.url.path == "/v1/apply"):
                self._hidden.rename(self._shown)

        self._hidden.rename(self._shown)
        try:
            async with AsyncClient(self.cluster.url, key, project=name) as client:
                client._http.event_hooks = {"request": [hide], "response": [show]}
                yield client
        finally:
            if self._shown.exists():
                self._shown.rename(self._hidden)

    async def apply(self, file, launch=None, key=ADMIN_KEY, name=None):
        self.write({"jurat.json": json.dumps(file)})
        self.sent = []
        async with self._client(key, name) as client:
            request = read_project(self._shown / "project/jurat.json")
            request.launch = launch
            return await client.apply(request)

    async def run(self, file):
        applied = await self.apply(file, ProjectLaunch())
        return await finished(self.cluster, applied.executions[0])


async def finished(cluster, execution):
    await cluster.wait(execution.id)
    return await cluster.slots(execution.id)
