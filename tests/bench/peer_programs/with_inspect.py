import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import model_graded_qa

cases, questions = map(int, sys.argv[1:])
task = Task(
    [Sample(f"Question {n}", target="The point is met.") for n in range(cases)],
    scorer=[model_graded_qa(model="openai-api/openai/inspect") for _ in range(questions)],
)
(log,) = eval(task, model="openai-api/openai/agent", max_connections=64, display="none")
sys.exit(log.results.scores[0].metrics["accuracy"].value != 1)
