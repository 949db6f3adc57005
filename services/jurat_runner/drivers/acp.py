from jurat_domain.agents.acp import AcpAgent
from jurat_runner.attempt import Attempt


async def drive(agent: AcpAgent, attempt: Attempt) -> None:
    raise NotImplementedError
