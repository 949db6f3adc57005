"""Checks a workspace's `hidden` paths, and keeps them out of an agent's sources."""

import os
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from jurat_domain.changes.paths import is_within
from jurat_domain.refusals import Refusal, suggestion
from jurat_domain.versions import Sources
from jurat_domain.workspace import Workspace
from jurat_formats.folders import links_by_path
from jurat_formats.repositories import modes_in
from jurat_formats.stamps import path_from

_LINK_MODE = "120000"
_MAX_TO_SUGGEST_FROM = 2000


class HiddenPaths:
    """Lists each source once, however many scenarios use it."""

    def __init__(self, may_fetch: bool) -> None:
        self._may_fetch = may_fetch
        self._listings: dict[tuple[bool, str], dict[str, bool] | None] = {}

    def require(self, workspace: Workspace) -> None:
        source = bool(workspace.git), workspace.revision
        if source not in self._listings:
            self._listings[source] = self._list(workspace)
        if (is_link := self._listings[source]) is None:
            return
        for position, path in enumerate(workspace.hidden):
            if link := next((part for part in _with_parents(path) if is_link.get(part)), None):
                raise Refusal.at(["hidden", position], f"'{link}' is a link: name its target")
            if path not in is_link:
                hint = suggestion(path, list(is_link)[:_MAX_TO_SUGGEST_FROM])
                cause = f"'{path}' is not among the files and folders of {workspace.path or workspace.git}{hint}"
                raise Refusal.at(["hidden", position], cause)

    def _list(self, workspace: Workspace) -> dict[str, bool] | None:
        """Map each path to whether it is a link. None if the repository is out of reach: the runner checks again."""
        if workspace.path and workspace.pinned:
            return links_by_path(Path(workspace.location), workspace.pinned)
        if not (workspace.is_local or self._may_fetch):
            return None
        try:
            return {path: mode == _LINK_MODE for path, mode in modes_in(workspace).items()}
        except Refusal:
            return None


def without_hidden(sources: Sources, hidden: Collection[str]) -> Sources:
    """Leave out the hidden paths, which are absolute, and any link to them."""
    if not hidden:
        return sources
    real = {os.path.realpath(path) for path in hidden}
    found = {name for name in sources.files if is_within(os.path.realpath(path_from(sources.root, name)), real)}
    places = {os.path.relpath(path, sources.root) for path in hidden}
    left_out = {*sources.left_out, *places, *(name for name in found if not is_within(name, places))}
    files = {name: digest for name, digest in sources.files.items() if name not in found}
    return sources.model_copy(update={"files": files, "left_out": sorted(left_out)})


def _with_parents(path: str) -> list[str]:
    return [path, *map(str, PurePosixPath(path).parents)]
