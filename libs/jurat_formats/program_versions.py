"""Pins Claude Code or Codex to the version of the program that is installed here."""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from jurat_domain.agents import Agent
from jurat_domain.agents.coding import VERSION_SECONDS, CodingAgent, version_in
from jurat_domain.project import Project
from jurat_domain.versions import split_selector
from jurat_formats.named_paths import local_path

_INHERITED = ("PATH", "LANG", "LD_LIBRARY_PATH", "NODE_PATH", "PYTHONPATH", "VIRTUAL_ENV", "PYENV_VERSION")
_MAX_BYTES = 10_000


def with_program_version(agent: Agent, project: Project, root: str) -> Agent:
    """Fill in `program_version`. It stays unset where the program is not on this machine."""
    if not isinstance(agent, CodingAgent) or agent.program_version or _runs_only_in_images(agent, project):
        return agent
    command = [str(local_path(root, word) or word) for word in agent.program or []] or [agent.default_program]
    env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    if os.environ.get("JURAT_PROGRAMS", "unconfined") == "unconfined":
        env |= {name: value for name, value in agent.env.items() if "${secret:" not in value}
    elif "PATH" in agent.env or not _is_installed(command, root):
        return agent  # The project's own code must not run outside the sandbox.
    return agent.model_copy(update={"program_version": _ask(command, env)})


def _runs_only_in_images(agent: Agent, project: Project) -> bool:
    own = [each for each in project.experiments if agent.id in (split_selector(name)[0] for name in each.agents)]
    workspaces = (each.workspace_of(scenario) for each in own for scenario in each.scenarios)
    return bool(own) and all(getattr(workspace, "image", None) for workspace in workspaces)


def _is_installed(command: list[str], root: str) -> bool:
    found = shutil.which(command[0])
    return len(command) == 1 and found is not None and not Path(found).resolve().is_relative_to(root)


def _ask(command: list[str], env: dict[str, str]) -> str | None:
    # Print to a file: a child of the program could keep a pipe open.
    with TemporaryDirectory(ignore_cleanup_errors=True) as home, TemporaryFile() as output:
        try:
            subprocess.run(
                [*command, "--version"],
                cwd=home,
                env={"HOME": home, **env},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.DEVNULL,
                timeout=VERSION_SECONDS,
                check=True,
            )
        except (OSError, subprocess.SubprocessError):
            return None
        output.seek(0)
        return version_in(output.read(_MAX_BYTES))
