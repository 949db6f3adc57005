"""Has a model write tests. No error or log line quotes the request or the reply."""

import asyncio
import re
from http import HTTPStatus

import structlog
from pydantic import BaseModel

from jurat_domain.authoring.drafts import MAX_SECONDS
from jurat_domain.authoring.written import GenerationRequest, Written, WrittenCase, WrittenEvaluation, WrittenScenario
from jurat_domain.refusals import Problem
from jurat_domain.secrets import Secrets
from jurat_importer.prompts import prompt_for
from jurat_llm.call import FatalProviderError, ModelError, TooLong
from jurat_llm.models import Models
from jurat_llm.structured import StructuredClient

PATIENCE_SECONDS = 60

logger = structlog.get_logger()


class Scenarios(BaseModel):
    scenarios: list[WrittenScenario]


class Evaluations(BaseModel):
    evaluations: list[WrittenEvaluation]


class Cases(BaseModel):
    scenarios: list[WrittenCase]


async def write(models: Models, secrets: Secrets, request: GenerationRequest) -> Written:
    client = StructuredClient.for_writing(models, request.model, PATIENCE_SECONDS)
    try:
        async with asyncio.timeout(MAX_SECONDS):
            written = await _ask(client, request.model_copy(update={"material": secrets.mask(request.material)}))
        if not (written.scenarios or written.evaluations or written.cases):
            written = _failed(422, f"{request.model} found nothing to test")
    except TooLong:
        written = _failed(413, f"the text is too long for {request.model}: use less of it, or another model")
    except ModelError as error:
        written = _failed(503, cause_of(error))
    except TimeoutError:
        written = _failed(503, f"{request.model} did not finish in {MAX_SECONDS} seconds")
    except Exception as error:
        written = _failed(503, f"the importer failed with {type(error).__name__}")
    written.usage = client.usage
    if written.problem:
        written.problem.detail += f"; nothing was saved, and {client.usage.tokens:,} tokens were used"
        logger.warning("writing failed", model=request.model, cause=written.problem.detail)
    return written


async def _ask(client: StructuredClient, request: GenerationRequest) -> Written:
    prompt = prompt_for(request)
    match request.task:
        case "scenarios":
            return Written(scenarios=(await client.ask(prompt, Scenarios)).scenarios)
        case "evaluations":
            return Written(evaluations=(await client.ask(prompt, Evaluations)).evaluations)
        case "cases":
            return Written(cases=(await client.ask(prompt, Cases)).scenarios)


def cause_of(error: ModelError) -> str:
    """Keep only Jurat's own start of the message. The provider's part may quote the document."""
    return re.split(r"\. |(?<=seconds): " if isinstance(error, FatalProviderError) else "[.:] ", str(error))[0]


def _failed(status: int, detail: str) -> Written:
    return Written(problem=Problem(title=HTTPStatus(status).phrase, status=status, detail=detail))
