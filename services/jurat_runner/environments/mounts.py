"""Chooses the files that are mounted for a sandboxed program."""

# Unlike pathlib, os.path returns False for a name that is too long or out of reach.
# ruff: noqa: PTH110, PTH111, PTH113, PTH120

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from cachetools.func import ttl_cache

from jurat_domain.program import Program, paths_in
from jurat_domain.versions import Sources
from jurat_formats.homes import HOME_FOLDER, homes_under
from jurat_formats.own_files import is_jurat_file
from jurat_formats.source_tree import is_skipped
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.processes import PATH_VARIABLES

_SYSTEM_FOLDERS = "bin sbin lib lib32 lib64 libx32 libexec share include local"
_ETC = (
    "alternatives ld.so.cache passwd group nsswitch.conf hosts resolv.conf gai.conf services protocols localtime "
    "os-release mime.types fonts ssl/certs ssl/cert.pem ssl/openssl.cnf pki/tls/certs pki/tls/cert.pem pki/ca-trust "
    "ca-certificates crypto-policies"
)
# Mount only these parts of an install prefix: ~/.cargo and ~/.local also hold their owner's tokens.
_PREFIX_PARTS = "bin lib lib64 libexec include ssl pyvenv.cfg"
_PYENV_ASDF_PARTS = "versions version installs plugins pyenv.d"


def visible_paths(attempt: Attempt, program: Program, command: Sequence[str], env: Mapping[str, str]) -> set[Path]:
    root = Path(attempt.sources.root) if attempt.sources else None
    search = [folder for folder in _absolute_paths(env.get("PATH", "")) if not folder.is_relative_to(attempt.scratch)]
    named = [_normal(name) for name in paths_in(list(command)) if name.startswith("/")]
    implied = [path for name in PATH_VARIABLES for path in _absolute_paths(env.get(name, ""))]
    implied += [*search, *(part for folder in search for part in _installation_files(folder))]
    implied += [path for path in named if os.path.isfile(path) or (root and path.is_relative_to(root))]
    if file := shutil.which(command[0], path=os.pathsep.join(map(str, search))):
        implied += _needed_to_run(Path(file), attempt.scratch)
    too_wide = {wide for path in (Path.home(), attempt.scratch, root) if path for wide in (path, *path.parents)}
    if attempt.sources and attempt.sources.folders:
        # Never mount a source folder whole: it may also hold env files and reports.
        too_wide |= {_normal(Path(attempt.sources.root, folder)) for folder in _source_folders(attempt.sources)}
    paths = [path for path in implied if path not in too_wide]
    paths += _system_paths()
    if attempt.sources:
        paths += _source_paths(attempt.sources)
    paths += [_readable(name, root) for name in program.readable]
    # Skip paths in the scratch folder, where the program could plant links to any file.
    outside = {_normal(path) for path in paths if not path.is_relative_to(attempt.scratch)}
    return {path for path in outside if os.path.exists(path)}


def _system_paths() -> list[Path]:
    return [*_under(Path("/"), _SYSTEM_FOLDERS), *_under(Path("/usr"), _SYSTEM_FOLDERS), *_under(Path("/etc"), _ETC)]


def project_homes(attempt: Attempt, visible: set[Path]) -> list[Path]:
    """Find the `.jurat` folders to hide: those in or around a visible path. System folders are not searched."""
    folders = {path.resolve() for path in visible - set(_system_paths()) if path.is_dir()}
    root = Path(attempt.sources.root) if attempt.sources else None
    if root and not visible.isdisjoint(root.parents):
        folders.add(root)
    homes = {home for folder in folders for home in _homes_under(folder)}
    for path in visible:
        real = path.resolve()
        homes.update(folder for folder in (real, *real.parents) if folder.name == HOME_FOLDER)
    return [home for home in homes if not (root and root.is_relative_to(home))]


@ttl_cache(1000, ttl=60)
def _homes_under(folder: Path) -> list[Path]:
    return list(homes_under(folder))


def _source_folders(sources: Sources) -> set[str]:
    parents = {os.path.dirname(name) for name in sources.files}
    return {str(folder) for parent in parents for folder in (Path(parent), *Path(parent).parents)}


def _source_paths(sources: Sources) -> list[Path]:
    """List the sources. A subfolder with only sources becomes one path, as bwrap is slow with many mounts."""
    names = set(sources.files)
    for folder in sorted(_source_folders(sources) | {"."}, key=len, reverse=True):
        prefix = "" if folder == "." else f"{folder}/"
        if not _is_in_source_tree(sources, folder):
            continue
        entries = {prefix + entry.name: entry for entry in _entries(Path(sources.root, folder))}
        if sources.folders:
            names.update([name for name, entry in entries.items() if name not in names and _goes_with_sources(entry)])
        is_link = {name: e.is_symlink() for name, e in entries.items() if not _is_current_cache(names, folder, e)}
        is_subfolder = Path(folder).name not in ("", "..")
        if is_subfolder and is_link and names.issuperset(is_link) and not any(is_link.values()):
            names.difference_update(is_link)
            names.add(folder)
    return [Path(sources.root, name) for name in names]


def _is_in_source_tree(sources: Sources, folder: str) -> bool:
    is_in_project = not folder.startswith(("../", "/")) and folder != ".."
    return is_in_project or any(Path(folder).is_relative_to(top) for top in sources.folders if top != ".")


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(entries)
    return []


def _goes_with_sources(entry: os.DirEntry[str]) -> bool:
    """Accept node_modules and empty files, which are not pinned as sources but may be needed."""
    with suppress(OSError):
        is_empty = entry.is_file(follow_symlinks=False) and entry.stat().st_size == 0
        return entry.name == "node_modules" or (is_empty and not is_skipped(entry.name))
    return False


def _is_current_cache(names: set[str], folder: str, entry: os.DirEntry[str]) -> bool:
    """Accept a __pycache__ whose modules are all sources. Other bytecode could reveal a removed module."""
    if entry.name != "__pycache__":
        return False
    return all(f"{folder}/{file.name.partition('.')[0]}.py" in names for file in _entries(Path(entry)))


def project_files(attempt: Attempt) -> list[Path]:
    """Find the project files, baselines and reports to hide, as they hold the evaluations."""
    if not attempt.sources:
        return []
    files = map(Path, _entries(Path(attempt.sources.root)))
    return [file.resolve() for file in files if file.is_file() and _is_jurat_file(file, file.stat().st_ctime_ns)]


@lru_cache(1000)
def _is_jurat_file(file: Path, _ctime_for_cache: int) -> bool:
    return is_jurat_file(file)


def _readable(name: str, root: Path | None) -> Path:
    path = Path(root or "", os.path.expanduser(name))
    if not path.is_absolute():
        raise Ended("error", f"readable: '{name}' must be absolute, since the agent has no local files", halts=True)
    if not os.path.exists(path):
        raise Ended("error", f"readable: {path} does not exist", halts=True)
    return path


def _needed_to_run(file: Path, scratch: Path) -> Iterator[Path]:
    """Yield the files that a program needs, following its symlinks and its #! interpreter."""
    for _ in range(20):
        if not file.is_absolute() or file.is_relative_to(scratch) or not os.access(file, os.R_OK | os.X_OK):
            return
        yield from (file, *_installation_files(file.parent))
        if file.is_symlink():
            file = _normal(file.parent.resolve() / file.readlink())
        elif file.is_file():
            with file.open("rb") as content:
                line = re.match(rb"#!\s*([^\s\0]+)", content.read(512))
            file = Path(os.fsdecode(line[1]) if line else "")


def _installation_files(folder: Path) -> list[Path]:
    if "node_modules" in folder.parts:
        return [Path(*folder.parts[: folder.parts.index("node_modules") + 1])]
    if folder.name not in ("bin", "shims"):
        return []
    parts = _under(folder.parent, _PREFIX_PARTS + (f" {_PYENV_ASDF_PARTS}" if folder.name == "shims" else ""))
    with suppress(OSError, UnicodeError):
        if base := re.search(r"^home *= *(/.*)", (folder.parent / "pyvenv.cfg").read_text(), re.MULTILINE):
            parts += _under(Path(base[1]).parent, _PREFIX_PARTS)
    return parts


def _under(folder: Path, names: str) -> list[Path]:
    return [folder / name for name in names.split()]


def _absolute_paths(paths: str) -> list[Path]:
    return [_normal(path) for path in paths.split(os.pathsep) if path.startswith("/")]


def _normal(path: str | Path) -> Path:
    return Path(os.path.normpath(path))
