"""A bundle lists the files of a workspace, an agent or a check that were sent to a server, by their content."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from jurat_domain.base import Model, Sha256
from jurat_domain.env_files import is_env_file
from jurat_domain.limits import MAX_BUNDLE_BYTES, MAX_BYTES, MAX_ENTRIES
from jurat_domain.scripts import is_code

_BATCH_FILES = 500
_BATCH_BYTES = 8_000_000


def _relative(path: str) -> str:
    if path.startswith("/") or "\0" in path or posixpath.normpath(path) != path:
        raise ValueError("should be a relative path in its shortest form, such as src/main.py")
    return path


RelativePath = Annotated[str, Field(max_length=4096), AfterValidator(_relative)]


class BundledFile(Model):
    digest: Sha256
    size: int = Field(ge=0)
    executable: bool = False


class Bundle(Model):
    files: dict[RelativePath, BundledFile] = {}
    folders: list[RelativePath] = []
    links: dict[RelativePath, RelativePath] = Field({}, description="The file or folder of the bundle that each names.")
    withheld: list[RelativePath] = Field([], description="Sources that are not sent: env files and project files.")
    repository: bool = Field(False, description="Whether a workspace's folder is a git repository.")

    @property
    def paths(self) -> list[str]:
        return [*self.files, *self.folders, *self.links]

    @property
    def sizes(self) -> dict[str, int]:
        """The size of each different content, by its digest."""
        return {file.digest: file.size for file in self.files.values()}

    def has(self, path: str) -> bool:
        """Say whether a path names a file or a link, or leads through a link."""
        path = posixpath.normpath(path)
        return path in self.files or any(f"{path}/".startswith(f"{link}/") for link in self.links)

    @model_validator(mode="after")
    def _is_within_limits(self) -> Self:
        if len(self.paths) > MAX_ENTRIES:
            raise ValueError(f"holds more than the limit of {MAX_ENTRIES:,} files and folders")
        sizes = {path: file.size for path, file in self.files.items()}
        largest = max(sizes, key=sizes.__getitem__, default="")
        if sizes.get(largest, 0) > MAX_BYTES:
            raise ValueError(f"{largest} is larger than the {MAX_BYTES // 1_000_000} MB that a server takes in a file")
        if sum(sizes.values()) > MAX_BUNDLE_BYTES:
            limit = f"{MAX_BUNDLE_BYTES // 1_000_000} MB"
            raise ValueError(f"holds more than the {limit} that a server takes, with {largest} the largest file")
        return self

    @model_validator(mode="after")
    def _is_a_tree(self) -> Self:
        parents = {".", *self.folders}
        for path in self.paths:
            while (path := posixpath.dirname(path)) and path not in parents:
                parents.add(path)
        for path in (*self.files, *self.links):
            name = posixpath.basename(path)
            if path in parents or name == ".." or (path in self.files and path in self.links):
                raise ValueError(f"{path} is more than one of a file, a folder and a link")
            if is_env_file(name) and not is_code(name):
                raise ValueError(f"{path} is an env file, which must not be stored")
        for path, target in self.links.items():
            if target not in self.files and target not in parents:
                raise ValueError(f"the link {path} leads to no file or folder of the bundle")
        return self


class BundleReceipt(Model):
    digest: str = Field(description="What a pin's `bundle` names.")
    missing: list[str] = Field(description="The digests of the files to send. The bundle is stored once there is none.")


def in_batches(sizes: Mapping[str, int]) -> Iterator[list[str]]:
    """Group files so that each group is quick to store and small to hold. A large file goes alone."""
    batch: list[str] = []
    total = 0
    for name, size in sizes.items():
        if batch and (total + size > _BATCH_BYTES or len(batch) == _BATCH_FILES):
            yield batch
            batch, total = [], 0
        batch.append(name)
        total += size
    if batch:
        yield batch
