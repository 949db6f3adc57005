"""Judge a calibration file with pydantic-evals' LLMJudge, at temperature 0: FILE MODEL."""

import asyncio
import json
import sys
from collections import Counter
from pathlib import Path

from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_evals.evaluators.llm_as_a_judge import judge_input_output

SETTINGS = {"temperature": 0, "timeout": 3000}


async def main(file, model):
    counts = Counter()
    for line in Path(file).read_text().splitlines():
        row = json.loads(line)
        messages = [message for message in row["messages"] if message["role"] != "system"]
        try:
            grade = await judge_input_output(row["prompt"], messages, row["criterion"], model, SETTINGS)
            kind = "right" if grade.pass_ == row["label"] else "false pass" if grade.pass_ else "false fail"
        except Exception as error:
            kind = f"error: {type(error).__name__}"
        counts[kind] += 1
        print(row["id"], kind, flush=True)
    print(dict(counts))


asyncio.run(main(sys.argv[1], OpenAIChatModel(sys.argv[2])))
