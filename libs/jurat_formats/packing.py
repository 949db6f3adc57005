"""Lists a project's local files as bundles, for a server that does not see them."""

import io
import os
import re
import tarfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from jurat_domain.base import Model, digest
from jurat_domain.bundles import Bundle, BundledFile
from jurat_domain.env_files import is_env_file
from jurat_domain.literal_keys import holds_key
from jurat_domain.project import ApplyRequest
from jurat_domain.refusals import Refusal, faults_under, refusing_invalid
from jurat_domain.scripts import is_code
from jurat_domain.text import strings_in
from jurat_domain.versions import Sources
from jurat_domain.workspace import Pinned, Workspace
from jurat_formats.folders import bundle_digest, paths_to_copy
from jurat_formats.own_files import is_project_file
from jurat_formats.repositories import export_workspace, find_commit
from jurat_formats.sources import NOT_HASHED
from jurat_formats.stamps import digest_at, stamp_of
from jurat_formats.written_files import written_files

_CHANGED = "has changed since the project was read: apply it again"
_FIELDS_WITH_PATHS = {"command", "program", "env", "python", "interpreter", "readable", "mcp_servers", "arguments"}


@dataclass(frozen=True)
class Packed:
    bundle: Bundle
    folder: Path
    """Where the bundle's files are on this machine."""


def pack_project(request: ApplyRequest, scratch: Path) -> dict[str, Packed]:
    """Write a bundle's digest into each pin of `request`, and return the bundles. Commits are put in `scratch`."""
    packer = _Packer(scratch)
    for position, agent in enumerate(request.agents):
        if agent.kind != "external" and (pinned := request.sources.get(agent.id)):
            with faults_under("agents", position):
                _refuse_absolute_paths(agent, pinned)
                request.sources[agent.id] = packer.sources(pinned)
    for position, experiment in enumerate(request.experiments):
        for field, workspace in experiment.workspaces():
            with faults_under("experiments", position, *field):
                workspace.pinned = packer.workspace(workspace)
        with faults_under("experiments", position):
            pins = experiment.check_sources
            for check in {repr(check): check for _, check in experiment.custom_checks()}.values():
                if check.code_key in pins:
                    _refuse_absolute_paths(check, pins[check.code_key])
            experiment.check_sources = {key: packer.sources(pinned) for key, pinned in pins.items()}
    return packer.packed


def archive_of(files: Mapping[str, Path]) -> bytes:
    """Make a tar archive in which each file is named by its digest."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", format=tarfile.USTAR_FORMAT) as members:
        for name, path in files.items():
            try:
                if digest_at(str(path), stamp_of(path.stat())) != name:
                    raise Refusal(f"{path} {_CHANGED}")
                content = path.read_bytes()
            except OSError as error:
                raise _unreadable(error) from None
            member = tarfile.TarInfo(name)
            member.size = len(content)
            members.addfile(member, io.BytesIO(content))
    return archive.getvalue()


class _Packer:
    def __init__(self, scratch: Path) -> None:
        self.packed: dict[str, Packed] = {}
        self._scratch = scratch
        self._workspaces: dict[str, Pinned] = {}

    def sources(self, pinned: Sources) -> Sources:
        if pinned.bundle:
            return pinned
        try:
            bundle, files = _bundle_of_sources(pinned)
            _refuse_keys(Path(pinned.root), bundle.files)
        except OSError as error:
            raise _unreadable(error) from None
        return pinned.model_copy(update={"files": files, "bundle": self._keep(bundle, Path(pinned.root))})

    def workspace(self, workspace: Workspace) -> Pinned | None:
        if not workspace.is_local or not (pinned := workspace.pinned) or pinned.bundle:
            return workspace.pinned
        if (key := digest(workspace.revision, workspace.git, pinned)) not in self._workspaces:
            pack = self._repository if workspace.git else self._folder
            try:
                self._workspaces[key] = pack(workspace, pinned)
            except OSError as error:
                raise _unreadable(error) from None
        return self._workspaces[key]

    def _folder(self, workspace: Workspace, pinned: Pinned) -> Pinned:
        folder = Path(workspace.location).resolve()
        bundle = _bundle_of_tree(folder, paths_to_copy(folder, pinned))
        bundle.repository = (folder / ".git").exists()
        if bundle_digest(bundle) != pinned.digest:
            raise Refusal(f"{workspace.path} {_CHANGED}")
        return pinned.model_copy(update={"bundle": self._keep(bundle, folder)})

    def _repository(self, workspace: Workspace, pinned: Pinned) -> Pinned:
        commit, folder = find_commit(workspace), Path(mkdtemp(dir=self._scratch)).resolve()
        export_workspace(workspace, commit, folder)
        bundle = _bundle_of_tree(folder, (str(path.relative_to(folder)) for path in folder.rglob("*")))
        return pinned.model_copy(update={"commit": commit, "bundle": self._keep(bundle, folder)})

    def _keep(self, bundle: Bundle, folder: Path) -> str:
        self.packed[name := digest(bundle)] = Packed(bundle, folder)
        return name


def _bundle_of_tree(top: Path, names: Iterable[str]) -> Bundle:
    files, folders, links = {}, [], {}
    for name in sorted(names):
        if (path := top / name).is_symlink():
            links[name] = os.path.relpath(path.resolve(), top)
        elif path.is_dir():
            folders.append(name)
        else:
            files[name] = _described(path)
    with refusing_invalid():
        return Bundle(files=files, folders=folders, links=links)


def _bundle_of_sources(pinned: Sources) -> tuple[Bundle, dict[str, str]]:
    """Return the bundle, and the digests to pin. Those of files that local runs wrote to are renewed."""
    root, written = Path(pinned.root), written_files(pinned.root)
    digests = {name: each for name, each in pinned.files.items() if name not in written or (root / name).is_file()}
    relative = [name for name in digests if not name.startswith("/")]
    withheld = [name for name in relative if digests[name] == NOT_HASHED or _must_stay(root / name)]
    files = {name: _described(root / name) for name in sorted(set(relative) - set(withheld))}
    for name, file in files.items():
        if file.digest != digests[name] and name not in written:
            raise Refusal(f"{name} {_CHANGED}")
        digests[name] = file.digest
    # Keep a link to another source, since a linked script imports from beside its target.
    targets = {name: os.path.relpath((root / name).resolve(), root) for name in files if (root / name).is_symlink()}
    links = {name: target for name, target in targets.items() if target in files}
    plain = {name: file for name, file in files.items() if name not in links}
    with refusing_invalid():
        return Bundle(files=plain, links=links, withheld=withheld), digests


def _described(path: Path) -> BundledFile:
    status = path.stat()
    content = digest_at(str(path), stamp_of(status))
    return BundledFile(digest=content, size=status.st_size, executable=bool(status.st_mode & 0o100))


def _must_stay(path: Path) -> bool:
    """Spot a project file or a link to an env file, which a pattern in `sources` can match."""
    real = path.resolve() if path.is_symlink() else path
    return is_project_file(real) or (is_env_file(real.name) and not is_code(real.name))


def _refuse_keys(root: Path, names: Iterable[str]) -> None:
    for name in names:
        if holds_key((root / name).read_bytes().decode(errors="replace")):
            advice = "leave it out with `sources`, or give the key in `env`, as ${secret:NAME}"
            raise Refusal(f"{name} holds a key, which the server would store: {advice}")


def _refuse_absolute_paths(definition: Model, pinned: Sources) -> None:
    """Refuse an absolute path to a source, which would miss the runner's copy."""
    in_project = re.compile(rf"{re.escape(pinned.root)}(?![\w.-])[^\s\"':;,|&)]*")
    for text in strings_in(definition.model_dump(mode="json", include=_FIELDS_WITH_PATHS)):
        for path in in_project.findall(text):
            name = os.path.relpath(path, pinned.root)
            if name == "." or any(f"{source}/".startswith(f"{name}/") for source in pinned.files):
                raise Refusal(f"the server does not see {path}: write it relative to the project file, as ./{name}")


def _unreadable(error: OSError) -> Refusal:
    return Refusal(f"{error.filename} cannot be read: {error.strerror}")
