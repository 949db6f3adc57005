import sys

import openai
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import LLMJudge

cases, questions = map(int, sys.argv[1:])
client, judge = openai.AsyncOpenAI(), OpenAIChatModel("pydantic")


async def answer(prompt):
    reply = await client.chat.completions.create(model="agent", messages=[{"role": "user", "content": prompt}])
    return reply.choices[0].message.content


dataset = Dataset(
    name="bench",
    cases=[Case(inputs=f"Question {n}") for n in range(cases)],
    evaluators=[LLMJudge(f"Point {n} is met.", model=judge, include_input=True) for n in range(questions)],
)
report = dataset.evaluate_sync(answer, max_concurrency=64, progress=False)
sys.exit(sum(check.value for case in report.cases for check in case.assertions.values()) != cases * questions)
