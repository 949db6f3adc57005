from jurat_domain.agents.a2a import A2aAgent
from jurat_runner.attempt import Attempt


async def drive(agent: A2aAgent, attempt: Attempt) -> None:
    raise NotImplementedError
