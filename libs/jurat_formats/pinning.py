"""Records the current versions ("pins") of a project's agent sources, agent cards, checks and workspaces."""

import os
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from jurat_domain.checks.custom import CustomCheck, ProgramCheck
from jurat_domain.literal_keys import refuse_literal_keys
from jurat_domain.project import Project
from jurat_domain.refusals import Refusal, faults_under
from jurat_domain.text import strings_in
from jurat_domain.versions import Sources
from jurat_domain.workspace import Pinned
from jurat_formats.agent_cards import with_card_version
from jurat_formats.check_sources import answer_files, entry_files, pin_check
from jurat_formats.folders import pin_workspace
from jurat_formats.hidden_paths import HiddenPaths, without_hidden
from jurat_formats.program_versions import with_program_version
from jurat_formats.sources import find_sources

_LIKE_A_FILE = re.compile(r"\S+\.\w+")


def pin_project(
    project: Project,
    file: Path,
    *,
    fetch_cards: bool = True,
    answers: Collection[str] = (),
    texts: Collection[str] = (),
) -> dict[str, Sources]:
    """Write the versions of cards and programs, and pins, into `project`, and return the sources by agent id.

    `answers` and `texts` name the files whose content is in the project already.
    """
    refuse_literal_keys(project)
    root = file.absolute().parent.resolve()
    workspaces = [workspace for experiment in project.experiments for _, workspace in experiment.workspaces()]
    local = {workspace.path or workspace.git or "" for workspace in workspaces if workspace.is_local}
    folders = {os.path.relpath(root / folder, root) for folder in local}
    _pin_checks(project, str(root))
    pinned = [pins for each in project.experiments for pins in each.check_sources.values()]
    of_checks = (name for pins in pinned for name in pins.files)
    of_tests = {*answers, *texts, *of_checks}
    sources = {}
    for position, agent in enumerate(project.agents):
        try:
            if fetch_cards:
                project.agents[position] = with_program_version(with_card_version(agent), project, str(root))
            if found := find_sources(agent, str(root), folders, file.name, of_tests):
                sources[agent.id] = found
        except Refusal as refusal:
            raise refusal.under("agents", position) from None
    checks = {check.code_key: check for each in project.experiments for _, check in each.custom_checks()}
    own_files = (name for check in checks.values() for name in entry_files(check, str(root)))
    left_out = sorted({*answers, *own_files, *(name for pins in pinned for name in answer_files(pins))})
    _pin_workspaces(project, file, left_out, HiddenPaths(may_fetch=fetch_cards))
    hidden = {path for workspace in workspaces for path in workspace.hidden_originals()}
    return {agent: without_hidden(found, hidden) for agent, found in sources.items()}


def _pin_checks(project: Project, root: str) -> None:
    for position, experiment in enumerate(project.experiments):
        firsts: dict[str, tuple[int, CustomCheck]] = {}
        values: defaultdict[str, set[str]] = defaultdict(set)
        stems: defaultdict[str, set[str]] = defaultdict(set)
        for scenario, check in experiment.custom_checks():
            firsts.setdefault(key := check.code_key, (scenario, check))
            values[key].update(strings_in(check.arguments), check.env.values())
            values[key].update(filter(_LIKE_A_FILE.fullmatch, strings_in(experiment.scenarios[scenario].filled_with)))
            if isinstance(check, ProgramCheck):  # The runner sees what a Python check opens.
                given = experiment.scenarios[scenario]
                stems[key].update([given.id], strings_in(given.filled_with), strings_in(check.arguments))
        names = {".."} | set(os.listdir(root))  # noqa: PTH208
        experiment.check_sources = {}
        for key, (scenario, check) in firsts.items():
            paths = (text for text in values[key] if text.removeprefix("./").partition("/")[0] in names)
            with faults_under("experiments", position, "scenarios", scenario, "check"):
                experiment.check_sources[key] = pin_check(check, root, paths, stems[key])


def _pin_workspaces(project: Project, file: Path, answer_files: list[str], hidden: HiddenPaths) -> None:
    pins: dict[tuple[str | None, str | None], Pinned | None] = {}
    for position, experiment in enumerate(project.experiments):
        for field, workspace in experiment.workspaces():
            if (source := (workspace.path, workspace.git)) not in pins:
                try:
                    pins[source] = pin_workspace(workspace, file, answer_files)
                except Refusal as refusal:
                    raise refusal.under("experiments", position, *field) from None
            workspace.pinned = pins[source]
            if workspace.hidden:
                with faults_under("experiments", position, *field):
                    hidden.require(workspace)
