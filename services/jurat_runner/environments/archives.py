"""Packs files for a container, and unpacks the files that it sends back."""

import os
import shutil
import tarfile
from pathlib import Path
from typing import IO


def pack(path: Path, name: str, archive: IO[bytes]) -> None:
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.add(path, name)
    archive.seek(0)


def unpack(archive: IO[bytes], folder: Path) -> None:
    """Replace the folder's content. An agent may have made the archive, so nothing in it can lead out of the folder."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(exist_ok=True)
    archive.seek(0)
    links: dict[Path, str] = {}
    with tarfile.open(fileobj=archive, mode="r:") as tar:
        for member in tar:
            path = Path(os.path.normpath(folder / member.name))
            if not path.is_relative_to(folder) or member.issparse():
                raise tarfile.TarError(f"{member.name} is not a plain file of the workspace")
            if member.isdir():
                path.mkdir(parents=True, exist_ok=True)
            elif member.issym():
                links[path] = member.linkname
            elif member.islnk():
                _link_to_earlier_file(folder, member.linkname, path)
            elif content := tar.extractfile(member):
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
                path.chmod(0o755 if member.mode & 0o100 else 0o644)
                os.utime(path, (member.mtime, member.mtime))
    _add_links(folder, links)


def _link_to_earlier_file(folder: Path, name: str, path: Path) -> None:
    target = Path(os.path.normpath(folder / name))
    if target.is_relative_to(folder) and target.is_file():
        path.hardlink_to(target)


def _add_links(folder: Path, links: dict[Path, str]) -> None:
    """Add symbolic links last, so that nothing is written through one. Keep those that stay within the folder."""
    added = [path for path in links if links.keys().isdisjoint(path.parents)]
    for path in added:
        path.symlink_to(links[path])
    inside = os.path.realpath(folder)
    for path in [path for path in added if not Path(os.path.realpath(path)).is_relative_to(inside)]:
        path.unlink()
