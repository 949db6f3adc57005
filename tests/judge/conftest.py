import asyncio
from contextlib import aclosing

import pytest

from jurat_commands.single_flight import SingleFlight
from jurat_domain.evaluation import Evaluation
from jurat_domain.experiment import Judge
from jurat_judge.evaluator import RunEvaluator
from jurat_judge.voter import Voter
from jurat_llm.models import Models
from jurat_llm.structured import StructuredClient


@pytest.fixture
async def ask(model, monkeypatch):
    """Have the scripted model judge a record, without the event log."""
    for name, value in model.env.items():
        monkeypatch.setenv(name, value)

    async def ask(record, question, about=None, window=None, context=None, **more):
        clients = StructuredClient.panel(models, Judge(model="openai/judge", window=window), 5)
        voters = Voter.panel(clients, "", SingleFlight(10_000), asyncio.Semaphore(8))
        evaluator = RunEvaluator(record, context, 1, lambda question, voter: voter.classify(question))
        return await evaluator.ask(Evaluation(id="e", judging_instructions=question, about=about, **more), voters)

    async with aclosing(Models()) as models:
        yield ask
