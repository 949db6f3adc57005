"""Records the current versions ("pins") of a project's agent sources, agent cards, checks and workspaces."""

import os
from collections.abc import Collection
from pathlib import Path

from jurat_domain.literal_keys import refuse_literal_keys
from jurat_domain.project import Project
from jurat_domain.refusals import Refusal
from jurat_domain.scripts import is_code
from jurat_domain.versions import Sources
from jurat_domain.workspace import Pinned
from jurat_formats.agent_cards import with_card_version
from jurat_formats.check_sources import entry_files, pin_check
from jurat_formats.folders import pin_workspace
from jurat_formats.sources import find_sources


def pin_project(
    project: Project, file: Path, *, fetch_cards: bool = True, tables: Collection[str] = (), texts: Collection[str] = ()
) -> dict[str, Sources]:
    """Write card versions and pins into `project`, and return the sources by agent id.

    `tables` and `texts` name the files whose content is in the project already.
    """
    refuse_literal_keys(project)
    root = file.absolute().parent.resolve()
    workspaces = [workspace for experiment in project.experiments for _, workspace in experiment.workspaces()]
    local = {workspace.path or workspace.git or "" for workspace in workspaces if workspace.is_local}
    folders = {os.path.relpath(root / folder, root) for folder in local}
    _pin_checks(project, str(root))
    of_checks = (name for each in project.experiments for pins in each.check_sources.values() for name in pins.files)
    of_tests = {*tables, *texts, *filter(is_code, of_checks)}
    sources = {}
    for position, agent in enumerate(project.agents):
        try:
            if fetch_cards:
                project.agents[position] = with_card_version(agent)
            if found := find_sources(agent, str(root), folders, file.name, of_tests):
                sources[agent.id] = found
        except Refusal as refusal:
            raise refusal.under("agents", position) from None
    checks = {check.code_key: check for each in project.experiments for _, check in each.custom_checks()}
    own_files = (name for check in checks.values() for name in entry_files(check, str(root)))
    _pin_workspaces(project, file, sorted({*tables, *own_files}))
    return sources


def _pin_checks(project: Project, root: str) -> None:
    for position, experiment in enumerate(project.experiments):
        experiment.check_sources = {}
        for scenario, check in experiment.custom_checks():
            if check.code_key not in experiment.check_sources:
                try:
                    experiment.check_sources[check.code_key] = pin_check(check, root)
                except Refusal as refusal:
                    raise refusal.under("experiments", position, "scenarios", scenario, "check") from None


def _pin_workspaces(project: Project, file: Path, answer_files: list[str]) -> None:
    pins: dict[tuple[str | None, str | None], Pinned | None] = {}
    for position, experiment in enumerate(project.experiments):
        for field, workspace in experiment.workspaces():
            if (source := (workspace.path, workspace.git)) not in pins:
                try:
                    pins[source] = pin_workspace(workspace, file, answer_files)
                except Refusal as refusal:
                    raise refusal.under("experiments", position, *field) from None
            workspace.pinned = pins[source]
