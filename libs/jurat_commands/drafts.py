"""Has a model draft scenarios or evaluations. Drafting is slow, so `finish` saves the draft as a separate step."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVar

from jurat_bus.importer_requests import GENERATION
from jurat_bus.log import Log
from jurat_commands import agents, experiments
from jurat_domain.agents import Agent
from jurat_domain.agents.model import ModelAgent
from jurat_domain.authoring.drafting import Draft, scenario_of
from jurat_domain.authoring.drafts import MAX_DOCUMENT, DocumentRequest, Drafted, DraftRequest, GenerateRequest
from jurat_domain.authoring.written import GenerationRequest, Written
from jurat_domain.experiment import Experiment
from jurat_domain.keys import Key
from jurat_domain.refusals import NotFound, Refusal, TooLarge, refusing_invalid
from jurat_domain.text import shorten

D = TypeVar("D", bound=Drafted)

_MAX_BULLETS_CHARS = 12_000


async def from_document(log: Log, key: Key, request: DocumentRequest) -> Draft:
    key.require("editor", "import a document")
    _require_within_limit("the document", request.text)
    if not request.text.strip():
        raise Refusal("the document is empty")
    known = await _find(log, request.experiment)
    generation = GenerationRequest(task="scenarios", model=_model(request, known), material=request.text)
    if request.scenario:
        scenario = scenario_of(known, request.experiment, request.scenario)
        questions = _bullets(evaluation.judging_instructions for evaluation in scenario.all_evaluations())
        prompt = shorten(scenario.prompt or "", 4000)
        generation.task = "evaluations"
        generation.existing = f"The scenario's prompt: {prompt}\nIts questions:\n{questions}"
    return Draft(request, await _generate(log, generation))


async def from_agent(log: Log, key: Key, request: GenerateRequest) -> Draft:
    key.require("editor", "generate test cases")
    material = _describe((await agents.select(log, request.agent)).definition)
    _require_within_limit("the agent's system prompt with its tools", material)
    known = await _find(log, request.experiment)
    generation = GenerationRequest(task="cases", model=_model(request, known), material=material, count=request.count)
    if known:
        context = f"The agent is also told: {shorten(known.context, 4000)}\n" if known.context else ""
        generation.existing = f"{context}Prompts that exist:\n{_bullets(s.prompt for s in reversed(known.scenarios))}"
    return Draft(request, await _generate(log, generation))


async def finish(log: Log, key: Key, draft: Draft) -> Drafted:
    return await merge_into(log, key, draft.request.experiment, draft.join, draft.request.save)


async def merge_into(log: Log, key: Key, experiment_id: str, join: Callable[[Experiment | None], D], save: bool) -> D:
    """Merge drafted tests into the current experiment with `join`. Save the result, or only validate it."""
    if not save:
        drafted = join(await _find(log, experiment_id))
        with refusing_invalid():
            Experiment.model_validate(vars(drafted.experiment), extra="ignore")  # A saved one has its `revision` too.
        return drafted
    attempts: list[D] = []  # `edit` calls `change` again after a concurrent save.

    def change(known: Experiment | None) -> Experiment:
        attempts.append(join(known))
        return attempts[-1].experiment

    revision = (await experiments.edit(log, key, experiment_id, change)).revision
    return attempts[-1].model_copy(update={"revision": revision})


async def _find(log: Log, experiment_id: str) -> Experiment | None:
    with suppress(NotFound):
        return await experiments.current(log, experiment_id)
    return None


async def _generate(log: Log, generation: GenerationRequest) -> Written:
    written = await GENERATION.ask(log, generation)
    if written.problem:
        raise written.problem.refusal()
    return written


def _model(request: DraftRequest, known: Experiment | None) -> str:
    if model := request.judge or (known.judge.model if known and known.judge else request.default_judge):
        return model
    raise Refusal("no model to write with: name one (--judge), give the experiment a judge, or set JURAT_JUDGE")


def _require_within_limit(what: str, text: str) -> None:
    if len(text) > MAX_DOCUMENT:
        raise TooLarge(f"{what} has {len(text):,} characters, and the limit is {MAX_DOCUMENT:,}")


def _describe(agent: Agent) -> str:
    if not isinstance(agent, ModelAgent) or not (agent.system or agent.tools):
        raise Refusal(
            f"the definition of the agent '{agent.id}' has neither a system prompt nor tools to write test cases from: "
            "describe the agent in a document, and import that"
        )
    tools = [tool.model_dump(include={"name", "description", "parameters"}, exclude_none=True) for tool in agent.tools]
    return f"System prompt:\n{agent.system or '(none)'}\n\nTools:\n{json.dumps(tools, ensure_ascii=False)}"


def _bullets(texts: Iterable[str | None]) -> str:
    bullets = ""
    for text in filter(None, texts):
        line = f"- {shorten(text, 300)}\n"
        if len(bullets) + len(line) > _MAX_BULLETS_CHARS:
            break
        bullets += line
    return bullets
