"""Hashes and copies the content of a workspace's folder."""

import os
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from jurat_domain.base import digest
from jurat_domain.bundles import Bundle
from jurat_domain.env_files import is_env_file
from jurat_domain.limits import MAX_ENTRIES
from jurat_domain.refusals import Refusal
from jurat_domain.workspace import Pinned, Workspace
from jurat_formats.homes import is_in_home
from jurat_formats.own_files import holds_results, is_project_file
from jurat_formats.stamps import digest_at, stamp_of

Entry = os.DirEntry[str]

_IGNORED = {
    *(".git", ".jurat", ".env", ".DS_Store", ".venv", "node_modules"),
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox"),
}


def pin_workspace(workspace: Workspace, project_file: Path, answer_files: list[str]) -> Pinned | None:
    """Pin a workspace. If it holds the whole project, `answer_files` are left out of it."""
    if not (source := workspace.path or workspace.git):
        return None
    root = project_file.absolute().parent.resolve()
    if workspace.path and is_in_home(workspace.path, root):
        raise Refusal.at(["path"], "is in a .jurat folder, which holds keys and results: choose another folder")
    holds_project = workspace.is_local and root.is_relative_to(os.path.realpath(root / source))
    pinned = Pinned(
        root=str(root), project_file=str(project_file.resolve()), left_out=answer_files if holds_project else []
    )
    if workspace.path:
        pinned.digest = folder_digest(root / workspace.path, pinned)
    return pinned


def is_as_pinned(workspace: Workspace) -> bool:
    """Say whether this machine has the workspace's local files, unchanged."""
    if not workspace.is_local:
        return True
    if not (pinned := workspace.pinned):
        return False
    if workspace.git:
        return os.path.exists(workspace.location)  # noqa: PTH110
    try:
        return folder_digest(Path(workspace.location), pinned) == pinned.digest
    except Refusal:
        return False


def folder_digest(folder: Path, pinned: Pinned, as_in_0_1: bool = False) -> str:
    """Hash a folder. `as_in_0_1` includes results and files such as `.env.local`, as that release's digests do."""
    try:
        entries = dict(islice(_walk(folder, pinned, as_in_0_1), MAX_ENTRIES + 1))
        if len(entries) > MAX_ENTRIES:
            raise Refusal.at(["path"], f"holds more than the limit of {MAX_ENTRIES:,} files and folders")
        return digest({name: _fingerprint(entry) for name, entry in entries.items()})
    except OSError as error:
        raise Refusal.at(["path"], f"{error.filename} cannot be read: {error.strerror}") from None


def bundle_digest(bundle: Bundle) -> str:
    """Give the hash that `folder_digest` would give the bundle's files."""
    fingerprints = dict.fromkeys(bundle.folders, "folder")
    for name, file in bundle.files.items():
        fingerprints[name] = file.digest + ("x" if file.executable else "")
    for name, target in bundle.links.items():
        fingerprints[name] = f"link {os.path.relpath(Path('/', target), Path('/', name).parent)}"
    return digest(fingerprints)


def paths_to_copy(folder: Path, pinned: Pinned) -> Iterator[str]:
    return (name for name, _ in _walk(folder, pinned))


def links_by_path(folder: Path, pinned: Pinned) -> dict[str, bool]:
    """Map each path that a copy would have to whether it is a link."""
    return {name: entry.is_symlink() for name, entry in _walk(folder, pinned)}


def copy_content(folder: Path, pinned: Pinned, copy: Path) -> None:
    for name, entry in _walk(folder, pinned):
        target = copy / name
        if entry.is_symlink():
            target.symlink_to(_relative_target(entry))
        elif entry.is_dir():
            target.mkdir()
        else:
            shutil.copyfile(entry, target)
            target.chmod(0o755 if _is_executable(entry) else 0o644)


def _walk(folder: Path, pinned: Pinned, as_in_0_1: bool = False) -> Iterator[tuple[str, Entry]]:
    """Yield each entry with its relative path, parents first. Skip project files and results: they show evaluations."""
    top = os.path.realpath(folder)
    hidden = [file.stat() for file in map(Path, pinned.hidden_files) if file.exists()]

    def is_ignored(name: str) -> bool:
        return name in _IGNORED or (not as_in_0_1 and is_env_file(name))

    def is_included_target(real: Path) -> bool:
        return real.is_relative_to(top) and not any(map(is_ignored, real.relative_to(top).parts)) and real.exists()

    def is_included(entry: Entry) -> bool:
        real = os.path.realpath(entry) if entry.is_symlink() else entry.path
        # Skip links to ignored or outside paths, through which an agent might reach the project file.
        if is_ignored(entry.name) or (entry.is_symlink() and not is_included_target(Path(real))):
            return False
        if not entry.is_file():
            return entry.is_dir()
        if not as_in_0_1 and holds_results(real):
            return False
        return not any(os.path.samestat(entry.stat(), file) for file in hidden) and not is_project_file(real)

    pending = [""]
    for prefix in pending:
        for entry in filter(is_included, list(os.scandir(f"{top}/{prefix}"))):
            yield prefix + entry.name, entry
            if entry.is_dir(follow_symlinks=False):
                pending.append(f"{prefix}{entry.name}/")


def _relative_target(entry: Entry) -> str:
    """Make a link's target relative, so that a copied link points into the copy."""
    return os.path.relpath(os.path.realpath(entry), Path(entry).parent)


def _is_executable(entry: Entry) -> bool:
    return bool(entry.stat().st_mode & 0o100)


def _fingerprint(entry: Entry) -> str:
    if entry.is_symlink():
        return f"link {_relative_target(entry)}"
    if entry.is_dir():
        return "folder"
    return digest_at(entry.path, stamp_of(entry.stat())) + ("x" if _is_executable(entry) else "")
