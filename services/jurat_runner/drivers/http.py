from jurat_domain.agents.http import HttpAgent
from jurat_runner.attempt import Attempt


async def drive(agent: HttpAgent, attempt: Attempt) -> None:
    raise NotImplementedError
