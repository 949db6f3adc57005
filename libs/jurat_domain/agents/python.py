"""The `python` kind of agent."""

from typing import Literal

from pydantic import Field

from jurat_domain.agents.base import AgentBase
from jurat_domain.agents.gateway import GatewayUser
from jurat_domain.program import Argument, FunctionName
from jurat_domain.scripts import module_files


class PythonAgent(GatewayUser, AgentBase):
    """A function that takes the prompt and returns text or messages."""

    kind: Literal["python"]
    function: FunctionName = Field(description="As module:function, such as app.graph:run.")
    python: Argument | None = Field(
        None, description="The interpreter. By default that of the active virtual environment, or else python3."
    )

    def named_files(self) -> list[str]:
        files = module_files(self.function.partition(":")[0], "__init__.py")
        if self.python and "/" in self.python and not self.python.startswith("/"):
            # List the folder, not the interpreter, so that upgrading Python does not change the agent's version.
            files.append(f"./{self.python.rpartition('/')[0]}")
        return files
