from jurat_domain.agents.python import PythonAgent
from jurat_runner.attempt import Attempt


async def drive(agent: PythonAgent, attempt: Attempt) -> None:
    raise NotImplementedError
