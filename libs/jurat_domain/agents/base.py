from pydantic import Field

from jurat_domain.base import Id, Model, Name
from jurat_domain.program import Program


class AgentBase(Model):
    id: Id
    kind: str
    name: Name | None = None
    revision: Name | None = Field(None, description="Your own mark for a change that Jurat cannot see.")
    sources: list[Name] | None = Field(
        None,
        max_length=1000,
        description="Files or glob patterns whose content is part of the version. "
        "By default, the local files that the definition names.",
    )

    @property
    def starts_programs(self) -> bool:
        return isinstance(self, Program)

    def named_files(self) -> list[str]:
        """Whatever in the definition may be the path of a local file."""
        return []
