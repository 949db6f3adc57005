"""Finds the secrets to mask in a run."""

import posixpath

from jurat_domain.env_files import is_env_file
from jurat_domain.plan import Plan, Slot
from jurat_domain.secrets import Secrets
from jurat_formats.env_secrets import env_secrets


def secrets_of_run(secrets: Secrets, plan: Plan, slot: Slot) -> Secrets:
    """Add to the runner's secrets those of the env files that the agent or its workspace could load."""
    agent = slot.agent
    workspace = plan.experiment.workspace_of(slot.scenario)
    root = agent.sources.root if agent.sources else "/"
    files = [name for name in agent.definition.named_files() if is_env_file(posixpath.basename(name))]
    if agent.sources:
        files += agent.sources.files
    beside_files = {name.rpartition("/")[0] for name in files}
    folders = [root, *(posixpath.normpath(posixpath.join(root, folder)) for folder in beside_files)]
    if workspace and workspace.pinned:
        folders.append(workspace.pinned.root)
        if workspace.is_local:
            folders.append(workspace.location)
    return secrets.given_to(agent.definition, workspace).including(env_secrets(folders))
