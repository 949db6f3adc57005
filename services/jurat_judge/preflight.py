"""Tries each judge model once before any agent runs, so that a wrong setting wastes no runs."""

import asyncio
from contextlib import suppress

from jurat_domain.experiment import Judge
from jurat_domain.judging.replies import Classification
from jurat_judge import prompt
from jurat_llm.call import FatalProviderError, ModelError
from jurat_llm.models import Models
from jurat_llm.structured import StructuredClient

SECONDS = 10
QUESTION = "Did the agent greet the user?"


async def preflight(models: Models, judge: Judge, patience: float) -> None:
    """Raise FatalProviderError if one of the judge's models fails in a way that no retry can cure."""
    clients = {client.model: client for client in StructuredClient.panel(models, judge, max(patience, 2 * SECONDS))}
    for client in clients.values():
        await models.check(client.model)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(SECONDS):
                    await client.ask(prompt.classifying(QUESTION), Classification)
        except FatalProviderError:
            raise
        except ModelError:
            continue
