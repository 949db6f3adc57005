import asyncio
import os
import sys

import openai
from deepeval import evaluate
from deepeval.evaluate import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.metrics import GEval
from deepeval.models import OpenAIModel
from deepeval.test_case import LLMTestCase, SingleTurnParams

cases, questions = map(int, sys.argv[1:])


async def answers():
    turns = asyncio.Semaphore(64)

    async def answer(client, prompt):
        async with turns:
            reply = await client.chat.completions.create(model="agent", messages=[{"role": "user", "content": prompt}])
        return LLMTestCase(input=prompt, actual_output=reply.choices[0].message.content)

    async with openai.AsyncOpenAI() as client:
        return await asyncio.gather(*(answer(client, f"Question {n}") for n in range(cases)))


judge = OpenAIModel(
    "deepeval", base_url=os.environ["OPENAI_BASE_URL"], async_http_client=openai.DefaultAsyncHttpxClient()
)
seen = [SingleTurnParams.INPUT, SingleTurnParams.ACTUAL_OUTPUT]
metrics = [
    GEval(name=f"q{n}", evaluation_steps=[f"Is point {n} met?"], evaluation_params=seen, model=judge)
    for n in range(questions)
]
result = evaluate(
    asyncio.run(answers()),
    metrics,
    async_config=AsyncConfig(max_concurrent=64),
    display_config=DisplayConfig(show_indicator=False, print_results=False),
    cache_config=CacheConfig(write_cache=False),
)
sys.exit(sum(case.success for case in result.test_results) != cases)
