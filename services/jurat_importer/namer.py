"""Has a model name kinds of failure from a sample of the judge's reasons, then sort every reason into one."""

import asyncio
from dataclasses import dataclass, field

import structlog

from jurat_domain.failures.naming import MAX_SECONDS, ReasonsToSort, SortedReasons
from jurat_domain.failures.patterns import one_line
from jurat_domain.failures.sampling import varied_sample
from jurat_domain.secrets import Secrets
from jurat_domain.text import shorten
from jurat_importer import naming_prompts
from jurat_importer.naming_prompts import MAX_NEW_KINDS, OTHER, Kinds
from jurat_importer.writer import cause_of
from jurat_llm.call import ModelError, RequestRefused
from jurat_llm.models import Models
from jurat_llm.shapes import BadReply
from jurat_llm.structured import StructuredClient

_PATIENCE_SECONDS = 15
_TRIES = 2
_SAMPLE = 20
_BATCH = 20
_NAME_LENGTH = 80
_MAX_BAD_BATCHES = 3

logger = structlog.get_logger()


async def sort_reasons(models: Models, secrets: Secrets, request: ReasonsToSort) -> SortedReasons:
    """Sort the reasons. If the model fails, return those that it has sorted, and the problem."""
    judge = request.judge
    client = StructuredClient(models, judge.model, _PATIENCE_SECONDS, judge.parameters, judge.window, tries=_TRIES)
    namer = _Namer(client, [secrets.mask(reason) for reason in request.reasons], request.known_kinds)
    try:
        async with asyncio.timeout(MAX_SECONDS):
            await namer.sort_all()
    except ModelError as error:
        namer.problem = cause_of(error)
    except TimeoutError:
        namer.problem = f"{judge.model} did not finish in {MAX_SECONDS} seconds"
    except Exception as error:
        namer.problem = f"the importer failed with {type(error).__name__}"
    if namer.problem:
        logger.warning("naming failures stopped", model=judge.model, cause=namer.problem)
    return SortedReasons(kinds=namer.sorted, usage=client.usage, problem=namer.problem)


@dataclass
class _Namer:
    client: StructuredClient
    reasons: list[str]
    kinds: list[str]
    sorted: dict[int, str | None] = field(default_factory=dict)
    problem: str | None = None
    bad_batches: int = 0

    async def sort_all(self) -> None:
        """Sort in two rounds. The second finds kinds for what the first left over, such as a rare or a new mistake."""
        everything = list(range(len(self.reasons)))
        if not self.kinds and not await self._add_kinds(everything):
            raise BadReply("the model named no kind")
        left_over = await self._assign(everything)
        if left_over and await self._add_kinds(left_over):
            left_over = await self._assign(left_over)
        self.sorted |= dict.fromkeys(left_over)

    async def _add_kinds(self, indexes: list[int]) -> bool:
        """Ask for kinds that cover a sample of these reasons. Return whether any is new."""
        sample = varied_sample([self.reasons[index] for index in indexes], _SAMPLE)
        reply = await self.client.ask(naming_prompts.proposal_prompt(sample, self.kinds), Kinds)
        before = len(self.kinds)
        for name in map(_tidy, reply.kinds[:MAX_NEW_KINDS]):
            if name and name.casefold() not in ("other", OTHER.casefold()) and not self._known(name):
                self.kinds.append(name)
        return len(self.kinds) > before

    async def _assign(self, indexes: list[int]) -> list[int]:
        """Sort reasons in batches, and return those that fit no kind. One bad batch does not hold up the others."""
        left_over = []
        for start in range(0, len(indexes), _BATCH):
            try:
                left_over += await self._assign_batch(indexes[start : start + _BATCH])
            except (BadReply, RequestRefused) as error:
                self.problem = cause_of(error)
                self.bad_batches += 1
                if self.bad_batches == _MAX_BAD_BATCHES:
                    raise
        return left_over

    async def _assign_batch(self, indexes: list[int]) -> list[int]:
        prompt = naming_prompts.assignment_prompt([self.reasons[index] for index in indexes], self.kinds)
        reply = await self.client.ask(prompt, naming_prompts.assignment_shape(len(indexes), self.kinds))
        left_over = []
        for index, answer in zip(indexes, reply.model_dump().values(), strict=True):
            if kind := self._known(_tidy(answer)):
                self.sorted[index] = kind
            else:
                left_over.append(index)
        return left_over

    def _known(self, name: str) -> str | None:
        return next((kind for kind in self.kinds if kind.casefold() == name.casefold()), None)


def _tidy(name: str) -> str:
    line = shorten(one_line(name).strip(" ."), _NAME_LENGTH)
    return line[:1].upper() + line[1:]
