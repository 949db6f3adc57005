"""Tries each judge model once before any agent runs, so that a wrong setting wastes no runs."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from weakref import WeakKeyDictionary

from cachetools import TTLCache

from jurat_domain.base import digest
from jurat_domain.experiment import Judge
from jurat_domain.judging.replies import Answer, Classification
from jurat_judge import prompt
from jurat_llm.call import FatalProviderError, ModelError, Outage
from jurat_llm.models import Models
from jurat_llm.prompts import Prompt
from jurat_llm.shapes import BadReply
from jurat_llm.structured import StructuredClient

MAX_SECONDS = 10
REMEMBERED_SECONDS = 300
_QUESTION = "Did the agent greet the user?"
_RECORD = "<record>\n1. user: 'Hi.'\n2. agent says: 'Hello! How can I help?'\n</record>"

_answered: WeakKeyDictionary[Models, TTLCache[str, bool]] = WeakKeyDictionary()


async def preflight(models: Models, judge: Judge) -> None:
    """Raise FatalProviderError if one of the judge's models fails in a way that no retry can cure.

    Wait for no outage: the agents can run meanwhile.
    """
    clients = {client.model: client for client in StructuredClient.panel(models, judge, patience=0)}
    for model in clients:
        await models.check(model)
    await asyncio.gather(*(_try_once(replace(client, tries=1)) for client in clients.values()))


async def real_request(models: Models, judge: Judge, model: str, patience: float) -> Answer:
    """Ask one of the judge's models about a short record. Raise ModelError unless its reply can be read."""
    client = next(client for client in StructuredClient.panel(models, judge, patience) if client.model == model)
    question = f"{prompt.GUIDANCE['message']}\nQuestion: {_QUESTION}"
    return await client.ask(Prompt(prompt.SYSTEM, _RECORD, question), Answer)


async def _try_once(client: StructuredClient) -> None:
    answered = _answered.setdefault(client.models, TTLCache(1000, REMEMBERED_SECONDS))
    settings = digest(client.model, client.parameters, client.sample)
    if settings in answered:
        return
    try:
        async with asyncio.timeout(MAX_SECONDS):
            with suppress(BadReply):
                await client.ask(prompt.classifying(_QUESTION), Classification)
    except (ModelError, TimeoutError) as error:
        if isinstance(error, FatalProviderError) and not isinstance(error, Outage):
            raise
    else:
        answered[settings] = True
