"""What all kinds of agent share."""

from pydantic import Field

from jurat_domain.base import Id, Model, Name
from jurat_domain.program import Program, possible_files

Commands = dict[tuple[str, ...], list[str]]
"""Command lines by field path, such as ("mcp_servers", "db", "command")."""


class AgentBase(Model):
    id: Id
    kind: str
    name: Name | None = None
    revision: Name | None = Field(None, description="Your own mark for a change that Jurat cannot see.")
    sources: list[Name] | None = Field(
        None,
        max_length=1000,
        description="Files or glob patterns whose content is part of the version. "
        "By default, the files of the project's folder, if the definition names any.",
    )

    @property
    def starts_programs(self) -> bool:
        return isinstance(self, Program) or bool(self.commands())

    def programs(self) -> list[Program]:
        return [self] if isinstance(self, Program) else []

    def commands(self) -> Commands:
        return {}

    def named_files(self) -> list[str]:
        """List the values that may be paths of local files."""
        return [name for command in self.commands().values() for name in possible_files(command)]
