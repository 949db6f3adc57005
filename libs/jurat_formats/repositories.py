"""Runs git. Always pass user input after `--`, so that git cannot read it as an option."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from jurat_domain.env_files import is_env_file
from jurat_domain.refusals import Refusal
from jurat_domain.text import shorten
from jurat_domain.workspace import PROTOCOLS, Workspace
from jurat_formats.homes import HOME_FOLDER
from jurat_formats.own_files import holds_results, is_project_file

_INHERITED_VARIABLES = re.compile(r"PATH|HOME|XDG_\w+|SSH_AUTH_SOCK|GIT_SSH\w*|(GIT_)?SSL_\w+|\w+_PROXY", re.IGNORECASE)
_UNCONFIGURED = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "HOME": os.devnull, "XDG_CONFIG_HOME": ""}
_AUTHOR = {"user.name": "Jurat", "user.email": "jurat@localhost"}


def find_commit(workspace: Workspace) -> str:
    if workspace.pinned and workspace.pinned.bundle and workspace.pinned.commit:
        return workspace.pinned.commit
    ref = workspace.ref or "HEAD"
    if re.fullmatch(r"[0-9a-f]{40}", ref):
        return ref
    listed = _git("/", "ls-remote", "--", workspace.location, ref, f"{ref}^{{}}", seconds=20, configured=True)
    commits = {name: commit for commit, _, name in (line.partition("\t") for line in listed.splitlines())}
    for name in (f"{ref}^{{}}", ref, f"refs/tags/{ref}^{{}}", f"refs/tags/{ref}", f"refs/heads/{ref}"):
        if name in commits:
            return commits[name]
    raise Refusal(f"{workspace.git} has no branch or tag '{ref}'; a commit takes its full id")


def export_workspace(workspace: Workspace, commit: str, copy: Path) -> None:
    """Write the files of a commit that an agent may see."""
    _export(workspace.location, commit, copy)
    for hidden in workspace.pinned.hidden_files if workspace.pinned else ():
        # Its path in the repository is unknown, so for /a/b/c try a/b/c, b/c and c.
        parts = Path(hidden).parts
        for start in range(1, len(parts)):
            if (path := copy.joinpath(*parts[start:])).is_file() and path.resolve().is_relative_to(copy.resolve()):
                path.resolve().unlink()
    for home in list(copy.rglob(HOME_FOLDER)):
        shutil.rmtree(home, ignore_errors=True)
    paths = list(copy.rglob("*"))
    for path in paths:
        # Do not read symlinks: a link to a pipe would block for ever.
        holds_evaluations = not path.is_symlink() and (is_project_file(path) or holds_results(path))
        holds_secrets = any(map(is_env_file, path.relative_to(copy).parts)) and (path.is_symlink() or path.is_file())
        if holds_evaluations or holds_secrets:
            path.unlink()
    for link in filter(Path.is_symlink, paths):
        if not (link.exists() and link.resolve().is_relative_to(copy.resolve())):
            link.unlink()


def _export(location: str, commit: str, folder: Path) -> None:
    """Write a commit's files to a folder, without its history."""
    with TemporaryDirectory(dir=folder.parent) as store:
        _git(store, "init", "--bare", "--template=")
        _git(store, "--git-dir=.", "fetch", "--depth=1", "--no-tags", "--", location, commit, configured=True)
        _git(folder, f"--git-dir={store}", "--work-tree=.", "read-tree", "--reset", "-u", "FETCH_HEAD")


def modes_in(workspace: Workspace) -> dict[str, str]:
    """Map each file and folder at the workspace's ref to git's mode for it."""
    commit = find_commit(workspace)
    listing = ("ls-tree", "-rtz", "--full-tree", commit)
    if workspace.is_local:
        listed = _git(workspace.location, *listing, configured=True)
    else:
        with TemporaryDirectory() as store:
            _git(store, "init", "--bare", "--template=")
            fetch = ("fetch", "--depth=1", "--no-tags", "--filter=blob:none", "--", workspace.location, commit)
            _git(store, "--git-dir=.", *fetch, seconds=60, configured=True)
            listed = _git(store, "--git-dir=.", *listing)
    entries = (entry.partition("\t") for entry in listed.split("\0") if entry)
    return {path: about.split()[0] for about, _, path in entries}


def init_repository(folder: Path, with_ignored: bool) -> None:
    _git(folder, "init", "--template=", "--initial-branch=main")
    # Make git ignore inodes and ctimes, or every file in a copy of this folder would look edited.
    for name, value in (_AUTHOR | {"core.checkStat": "minimal", "core.trustctime": "false", "gc.auto": "0"}).items():
        _git(folder, "config", name, value)
    force = ["--force"] if with_ignored else []
    _git(folder, "add", "--all", *force)
    _git(folder, "commit", "--allow-empty", "--message=Start")
    _git(folder, "repack", "-adq")


def _git(folder: Path | str, *arguments: str, seconds: float = 600, configured: bool = False) -> str:
    """Run git. `configured` loads the user's git config for its logins. Avoid it otherwise: it can run hooks."""
    env = {name: value for name, value in os.environ.items() if _INHERITED_VARIABLES.fullmatch(name)}
    env |= {"GIT_ALLOW_PROTOCOL": ":".join(PROTOCOLS), "GIT_TERMINAL_PROMPT": "0"}
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=env if configured else env | _UNCONFIGURED,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=seconds,
            start_new_session=True,
        )
    except subprocess.TimeoutExpired:
        raise Refusal(f"git did not end within {seconds:g} seconds") from None
    except OSError as error:
        raise Refusal(f"git cannot start: {error.strerror}") from None
    if done.returncode:
        raise Refusal(f"git failed: {shorten(' '.join(done.stderr.split()), 500)}")
    return done.stdout
