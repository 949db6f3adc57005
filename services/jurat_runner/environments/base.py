"""Defines what every environment offers."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from jurat_domain.program import Program
from jurat_domain.workspace import Limits
from jurat_runner.processes import Process

if TYPE_CHECKING:
    from jurat_runner.attempt import Attempt


@dataclass(frozen=True)
class Spec:
    """Describes the container that an attempt needs."""

    image: str
    limits: Limits
    network: bool
    """Whether any of its programs may use the network."""
    max_seconds: float
    """No attempt can need the container for longer."""
    gateway_port: int | None = None


@dataclass
class Started:
    process: Process
    check_exit: Callable[[int, str], Awaitable[None]] | None = None
    """Takes the exit code and the end of stderr. Raises Ended if the environment, not the program, caused the exit."""


class Environment(ABC):
    is_isolated: bool
    """Whether the machine is safe from its programs, so that they need not ask before they act."""
    shares_files: bool
    """Whether its programs use the runner's own files. If not, they work on copies."""

    @abstractmethod
    def variables(self) -> Mapping[str, str]:
        """Return the runner's environment variables that programs inherit."""

    @abstractmethod
    def start(
        self, attempt: "Attempt", program: Program, command: Sequence[str], env: Mapping[str, str]
    ) -> AbstractAsyncContextManager[Started]:
        """Run a command until the block is left, and leave none of its processes behind."""

    @abstractmethod
    async def has_program(self, name: str) -> bool: ...

    @abstractmethod
    async def upload(self, path: Path) -> Path:
        """Let programs see a file or folder as the runner has it, and return its path there.

        A path in the attempt's scratch folder is the same on both sides.
        """

    @abstractmethod
    async def download(self, path: Path) -> None:
        """Let the runner see a folder, within the attempt's scratch folder, as the programs left it."""
