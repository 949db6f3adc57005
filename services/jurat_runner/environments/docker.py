"""Runs containers with the `docker` or `podman` command, which take the same arguments."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from pathlib import Path
from uuid import uuid4

from jurat_runner.attempt import Attempt, Ended
from jurat_runner.environments.base import Spec
from jurat_runner.environments.container import USER, Container
from jurat_runner.processes import Process, Reaper, started

PROGRAMS = {"local": ("docker", "podman"), "docker": ("docker",), "podman": ("podman",)}
"""The commands to try for each value of JURAT_CONTAINERS."""
_ENGINE_VARIABLES = ("DOCKER_", "CONTAINER_", "CONTAINERS_", "REGISTRY_", "XDG_", "DBUS_", "SSH_")
_CONFINED = ("--rm", "--interactive", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--pids-limit=4096")
# The container ends when its input closes, and so with the runner, however that ends.
_MAIN = 'mkdir -p -m 777 "$0" && echo ready && cat >/dev/null; exit'
_RELAY_USER = 65534
_DISK_CHECK_SECONDS = 5


class EngineFailed(Exception):
    """Holds what the engine's command printed as it failed."""


class Docker:
    def __init__(self, program: str, reaper: Reaper) -> None:
        self.name = Path(program).name
        self._program, self._reaper = program, reaper
        self._env = {name: value for name, value in os.environ.items() if name.startswith(_ENGINE_VARIABLES)}

    @classmethod
    async def first_working(cls, names: Sequence[str], reaper: Reaper) -> "Docker":
        causes = []
        for program in filter(None, map(shutil.which, names)):
            engine = cls(program, reaper)
            try:
                await engine.call("version")
            except EngineFailed as failure:
                causes.append(f"{engine.name} does not answer: {failure}")
            else:
                return engine
        cause = ". ".join(causes) or f"install {' or '.join(names)}"
        raise Ended("error", f"`workspace.image` needs a container engine: {cause}", halts=True)

    def start(self, *arguments: str) -> AbstractAsyncContextManager[Process]:
        return started(self._reaper, [self._program, *arguments], Path("/"), self._env, ends_descendants=False)

    async def call(self, *arguments: str) -> str:
        async with self.start(*arguments) as process:
            process.stdin.close()
            printed, errors, code = await asyncio.gather(
                process.stdout.read(), process.stderr.read(), process.exit_code
            )
        if code:
            raise EngineFailed(_last_line(errors))
        return printed.decode(errors="replace").strip()

    async def resolve(self, attempt: Attempt, spec: Spec) -> str:
        return await self.image_id(spec.image)

    async def image_id(self, image: str) -> str:
        """Pull the image if this machine lacks it."""
        inspect = ("image", "inspect", "--format={{.Id}}", image)
        try:
            found = await self.call(*inspect)
        except EngineFailed:
            try:
                await self.call("pull", "--quiet", image)
                found = await self.call(*inspect)
            except EngineFailed as failure:
                raise Ended("error", f"the image {image} cannot be pulled: {failure}", halts=True) from None
        return f"sha256:{found.removeprefix('sha256:')}"

    @asynccontextmanager
    async def container(self, attempt: Attempt, spec: Spec) -> AsyncIterator[Container]:
        container = _DockerContainer(self, attempt, spec)
        limits = spec.limits
        options = (
            *(f"--name={container.name}", f"--label=jurat.run={attempt.run_id}", "--user=0", "--entrypoint=/bin/sh"),
            f"--network={'bridge' if spec.network else 'none'}",
            f"--cpus={min(limits.cpus, os.cpu_count() or 1)}",
            *(f"--memory={int(limits.memory)}", f"--memory-swap={int(limits.memory)}"),
        )
        async with self.start("run", *_CONFINED, *options, spec.image, "-c", _MAIN, str(attempt.scratch)) as main:
            watcher = asyncio.create_task(container.watch_disk())
            try:
                if await main.stdout.readline() != b"ready\n":
                    raise Ended("error", f"the container cannot start: {_last_line(await main.stderr.read())}")
                yield container
            finally:
                watcher.cancel()
                main.stdin.close()
                await asyncio.wait([main.exit_code], timeout=5)
                if not main.exit_code.done() or main.exit_code.result():
                    await container.remove()


class _DockerContainer(Container):
    def __init__(self, engine: Docker, attempt: Attempt, spec: Spec) -> None:
        super().__init__(attempt.scratch, spec)
        self.name = f"jurat-{attempt.run_id}-{uuid4().hex[:6]}"
        self._engine, self._relay_image = engine, attempt.shared.settings.relay_image
        self._is_over_disk_limit = False

    def exec(self, command: Sequence[str]) -> AbstractAsyncContextManager[Process]:
        return self._exec_as(USER, command)

    def _exec_as(self, user: int, command: Sequence[str]) -> AbstractAsyncContextManager[Process]:
        return self._engine.start("exec", "--interactive", f"--user={user}:{user}", self.name, *command)

    @asynccontextmanager
    async def exec_beside(self, command: Sequence[str]) -> AsyncIterator[Process]:
        """Use the image's own Python if it has one, which saves pulling and starting a second container."""
        if await self.has_program(command[0]):
            starting = self._exec_as(_RELAY_USER, command)
        else:
            options = (f"--network=container:{self.name}", f"--user={_RELAY_USER}", f"--entrypoint={command[0]}")
            image = await self._engine.image_id(self._relay_image)
            starting = self._engine.start("run", *_CONFINED, *options, image, *command[1:])
        async with starting as process:
            try:
                yield process
            finally:
                process.stdin.close()
                await asyncio.wait([process.exit_code], timeout=5)

    async def set_network(self, allowed: bool) -> None:
        network = "podman" if self._engine.name == "podman" else "bridge"
        try:
            await self._engine.call("network", "connect" if allowed else "disconnect", network, self.name)
        except EngineFailed as failure:
            raise await self.fault() or Ended("error", f"the container's network cannot be set: {failure}") from None

    async def fault(self) -> Ended | None:
        if self._is_over_disk_limit:
            return self.out_of_disk()
        with suppress(EngineFailed):
            if await self._inspect("{{.State.Running}}") == "true":
                return None
        return Ended("error", "the container was stopped from outside")

    async def download(self, path: Path) -> None:
        await self._check_disk()
        await super().download(path)

    async def watch_disk(self) -> None:
        """Measure what the container has written, as the kubelet does. Most file systems offer no quota."""
        while not self._is_over_disk_limit:
            await asyncio.sleep(_DISK_CHECK_SECONDS)
            await self._check_disk()

    async def _check_disk(self) -> None:
        with suppress(EngineFailed, ValueError):
            if int(await self._inspect("{{.SizeRw}}", "--size")) > self.spec.limits.disk:
                self._is_over_disk_limit = True
                await self.remove()

    async def _inspect(self, template: str, *options: str) -> str:
        return await self._engine.call("container", "inspect", f"--format={template}", *options, self.name)

    async def remove(self) -> None:
        for action in (("kill",), ("rm", "--force", "--volumes")):
            with suppress(EngineFailed):
                await self._engine.call(*action, self.name)


def _last_line(errors: bytes) -> str:
    lines = [line for line in errors.decode(errors="replace").splitlines() if line and "--help" not in line]
    return lines[-1] if lines else "no reason was given"
