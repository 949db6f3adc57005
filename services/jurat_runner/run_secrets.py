"""Finds the secrets to mask in a run: the runner's, and those in env files near the agent or workspace."""

import posixpath

from jurat_domain.env_files import is_env_file
from jurat_domain.plan import Plan, Slot
from jurat_domain.secrets import Secrets
from jurat_formats.env_secrets import env_secrets


def secrets_of_run(secrets: Secrets, plan: Plan, slot: Slot) -> Secrets:
    agent = slot.agent
    workspace = plan.experiment.workspace_of(slot.scenario)
    root = agent.sources.root if agent.sources else "/"
    files = [name for name in agent.definition.named_files() if is_env_file(posixpath.basename(name))]
    if agent.sources:
        files += agent.sources.files
    parents = {name.rpartition("/")[0] for name in files}
    folders = [root, *(posixpath.normpath(posixpath.join(root, folder)) for folder in parents)]
    if workspace and workspace.pinned:
        folders.append(workspace.pinned.root)
        if workspace.is_local:
            folders.append(workspace.location)
    folders += {sources.root for sources in plan.experiment.check_sources.values()}
    return secrets.given_to(agent.definition, workspace, *slot.scenario.custom_checks).including(env_secrets(folders))
