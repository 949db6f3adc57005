"""The files that an agent starts with, and the commands to run before and after the agent."""

import posixpath
import re
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, model_validator

from jurat_domain.base import Model, Seconds, Sha256, digest
from jurat_domain.program import Argument, Program

PROTOCOLS = ("https", "http", "ssh", "git", "file")
_URL = re.compile(rf"({'|'.join(PROTOCOLS)})://(?!-)\S+|(\w[\w.-]*@)?\w[\w.-]*:(?!-|:|//)\S+")
_CREDENTIAL = re.compile(r"https?://[^/]*@|\w+://[^/@]*:[^/@]*@")


def _repository(text: str) -> str:
    if _CREDENTIAL.match(text):
        raise ValueError("must not hold a login, which would be stored: give it to git's credential helper")
    if text.startswith("-") or (":" in text.partition("/")[0] and not _URL.fullmatch(text)):
        raise ValueError(f"should be a local path, user@host:path, or a URL of {', '.join(PROTOCOLS)}")
    return text


def _without_secret(line: str) -> str:
    if "${secret:" in line:
        raise ValueError("cannot name a secret: set a variable in the workspace's env, and use that")
    return line


def _inside_workspace(path: str) -> str:
    plain = posixpath.normpath(path)
    if plain.startswith(("/", "~")) or plain.partition("/")[0] == "..":
        raise ValueError(f"'{path}' leaves the workspace: give a path relative to the workspace's folder")
    return plain


def _can_be_hidden(path: str) -> str:
    if path == "." or ".git" in path.split("/"):
        raise ValueError(f"'{path}' cannot be hidden: name a file or a folder in the workspace")
    return path


Place = Annotated[str, Field(pattern=r"^[^\x00-\x1f]+$", max_length=4096)]
InnerPath = Annotated[Place, AfterValidator(_inside_workspace)]
Lines = Annotated[
    list[Annotated[Argument, AfterValidator(_without_secret)]],
    Field(max_length=100),
    BeforeValidator(lambda v: [v] if isinstance(v, str) else v, json_schema_input_type=str | list[str]),
]


class Pinned(Model):
    """Where the workspace was, and what it held, when the project file was read."""

    root: Place = Field(description="The folder that paths are relative to.")
    project_file: Place
    digest: str | None = Field(None, description="The hash of a folder's content.")
    left_out: list[Place] = Field(
        [], description="Tables and checks that the agent must not see.", exclude_if=lambda names: not names
    )
    bundle: Sha256 | None = Field(
        None, description="The files as they were sent to the server.", exclude_if=lambda bundle: bundle is None
    )
    commit: str | None = Field(
        None, pattern=r"^[0-9a-f]{40}$", description="That of a bundle's files.", exclude_if=lambda id: id is None
    )

    @property
    def hidden_files(self) -> list[str]:
        return [self.project_file, *(posixpath.join(self.root, name) for name in self.left_out)]


class Limits(Model):
    """What one container may use."""

    cpus: float = Field(2, ge=0.1, le=1024)
    memory: ByteSize = Field(ByteSize(4 << 30), ge=16 << 20, description="Such as 512MiB or 8GB.")
    disk: ByteSize = Field(ByteSize(10 << 30), ge=1 << 20, description="What it may write, beyond its image.")


class Workspace(Program):
    path: Place | None = Field(None, description="A folder, relative to the project file.")
    git: Annotated[Place, AfterValidator(_repository)] | None = Field(None, description="A URL or a local path.")
    ref: str | None = Field(
        None, pattern=r"^\w[\w./+@-]*$", max_length=255, description="A branch, a tag or a full commit id."
    )
    setup: Lines = Field([], description="Shell lines to run before the agent.")
    after: Lines = Field([], description="Shell lines to run after the agent. They are added to the record.")
    hidden: list[Annotated[InnerPath, AfterValidator(_can_be_hidden)]] = Field(
        [],
        max_length=1000,
        description="Files and folders that are kept from the agent, and put in place when it has ended.",
        exclude_if=lambda paths: not paths,
    )
    editable: list[InnerPath] = Field(
        [],
        max_length=1000,
        description="Tests and their settings that the agent may change.",
        exclude_if=lambda paths: not paths,
    )
    time_limit: Seconds = Field(600, description="For each `setup` and `after` line.")
    image: str | None = Field(
        None,
        pattern=r"^[A-Za-z0-9][A-Za-z0-9_.:/@-]*$",
        max_length=512,
        description="Run `setup`, the agent and `after` in a fresh container of this image.",
        exclude_if=lambda image: image is None,
    )
    limits: Limits = Field(Limits(), exclude_if=lambda limits: limits == Limits())
    pinned: Pinned | None = Field(None, description="Jurat fills this in.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.path and self.git:
            raise ValueError("takes a path or a git repository, not both")
        if self.ref and not self.git:
            raise ValueError("has a ref but no git repository")
        if self.limits != Limits() and not self.image:
            raise ValueError("has limits but no image: only a container can be limited")
        if self.hidden and not (self.path or self.git):
            raise ValueError("has hidden paths but no path or git repository to take them from")
        return self

    @property
    def is_local(self) -> bool:
        return bool(self.path or (self.git and not _URL.fullmatch(self.git)))

    @property
    def location(self) -> str:
        source = self.path or self.git or ""
        return posixpath.normpath(posixpath.join(self.pinned.root, source)) if self.pinned and self.is_local else source

    @property
    def revision(self) -> str:
        """The ref and repository that a launch resolves to a commit."""
        return f"{self.ref or 'HEAD'} {self.location}"

    def hidden_originals(self) -> list[str]:
        """List where the hidden paths lie in the project, if the workspace is on this machine."""
        return [posixpath.join(self.location, path) for path in self.hidden] if self.is_local else []

    def content_digest(self) -> str:
        """Hash the workspace without its location."""
        return digest(self.model_copy(update={"pinned": None}), self.pinned.digest if self.pinned else None)


WorkspaceOrPath = Annotated[
    Workspace,
    BeforeValidator(lambda v: {"path": v} if isinstance(v, str) else v, json_schema_input_type=str | Workspace),
]
