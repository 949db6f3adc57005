from jurat_domain.agents.coding import CodingAgent
from jurat_runner.attempt import Attempt


async def drive(agent: CodingAgent, attempt: Attempt) -> None:
    raise NotImplementedError
