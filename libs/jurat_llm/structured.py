"""Asks a model for JSON of a given shape."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

from pydantic import BaseModel

from jurat_domain.experiment import Judge
from jurat_domain.usage import Usage
from jurat_llm.call import Call, FatalProviderError, ModelError, ParameterRefused, Reply, RequestRefused, TooLong
from jurat_llm.model_list import list_entry
from jurat_llm.models import Models
from jurat_llm.prompts import Prompt
from jurat_llm.shapes import BadReply, read_reply, schema_format, schema_in_words
from jurat_llm.windows import Limit, least, window_in_estimated_tokens

__all__ = ["Prompt", "StructuredClient"]

M = TypeVar("M", bound=BaseModel)

TRIES = 3
REPLY_TOKENS = 512
REASONING_TOKENS = 8192
_MIN_CONTEXT_TOKENS = 1024


@dataclass
class StructuredClient:
    models: Models
    model: str
    patience: float
    parameters: dict[str, Any] = field(default_factory=dict)
    window: int | None = None
    sample: bool = False
    """Leave the temperature to the provider. Otherwise it is 0, if the model takes that."""
    bounded: bool = True
    """Send an output limit that suits a short reply."""
    usage: Usage = field(default_factory=Usage)

    @classmethod
    def panel(cls, models: Models, judge: Judge, patience: float) -> list[Self]:
        """Make a client for each of the judge's votes."""
        return [cls(models, model, patience, judge.parameters, judge.window, judge.votes > 1) for model in judge.voters]

    @classmethod
    def for_writing(cls, models: Models, model: str, patience: float) -> Self:
        """Make a client whose replies may be long, and vary."""
        return cls(models, model, patience, sample=True, bounded=False)

    async def room(self) -> int | None:
        """Return how many estimated tokens a whole prompt may have, or None if the window is unknown."""
        await self.models.check(self.model)
        limit = self._limit()
        beside_reply = limit.window - min(self._reply_tokens(), limit.window // 5) if limit.window else None
        return least(beside_reply, limit.prompt)

    async def ask(self, prompt: Prompt, shape: type[M]) -> M:
        await self.models.check(self.model)
        asked, tries, reply_tokens = prompt, 0, self._reply_tokens()
        while True:
            tries += 1
            try:
                reply = await self._complete(asked, shape, reply_tokens)
                return read_reply(reply, shape)
            except TooLong as error:
                await self._learn(error, prompt.estimate_tokens())
                raise
            except ModelError as error:
                if isinstance(error, RequestRefused | FatalProviderError) or tries == TRIES:
                    raise
                if isinstance(error, BadReply):
                    note = f"Your reply {tries} was rejected, as {error.fault}. Reply with one short JSON object."
                    asked = replace(prompt, question=f"{note}\n{prompt.question}")
                    reply_tokens *= 2 if reply.fault else 1

    async def _complete(self, prompt: Prompt, shape: type[BaseModel], reply_tokens: int) -> Reply:
        dialect = self.models.dialects.of(self.model)
        while True:
            own: dict[str, Any] = {}
            sent = prompt
            if dialect.response_format == "json_schema":
                own["response_format"] = schema_format(shape)
            else:
                sent = replace(prompt, system=f"{prompt.system}\n\n{schema_in_words(shape)}")
                if dialect.response_format:
                    own["response_format"] = {"type": "json_object"}
            if dialect.takes_temperature and not self.sample:
                own["temperature"] = 0
            if self.bounded and "max_completion_tokens" not in self.parameters:
                window = self._limit().window
                left = max(window - sent.estimate_tokens(), window // 5) if window else None
                own["max_tokens"] = least(reply_tokens, left)
            try:
                call = Call(self.model, sent.messages(self.model), own | self.parameters)
                reply = await self.models.complete(call, self.patience)
            except ParameterRefused as error:
                if error.parameter in self.parameters or not dialect.give_up(error.parameter, own):
                    raise
            else:
                self.usage += reply.usage
                _raise_if_truncated(prompt, reply)
                return reply

    def _reply_tokens(self) -> int:
        return REASONING_TOKENS if self.models.dialects.of(self.model).reasons else REPLY_TOKENS

    def _limit(self) -> Limit:
        num_ctx = self.parameters.get("num_ctx")
        window = self.window or num_ctx or list_entry(self.model).get("max_input_tokens")
        return Limit(window) & self.models.windows.of(self.model, num_ctx)

    async def _learn(self, error: TooLong, estimate: int) -> None:
        num_ctx = self.parameters.get("num_ctx")
        window = window_in_estimated_tokens(error, estimate)
        self.models.windows.lower(self.model, num_ctx, Limit(window))
        room = await self.room()
        if window is None or room is None or room >= estimate:
            self.models.windows.lower(self.model, num_ctx, Limit(prompt=estimate // 2))


def _raise_if_truncated(prompt: Prompt, reply: Reply) -> None:
    """Raise TooLong if the server silently cut the prompt, as shown by far fewer input tokens than words."""
    read = reply.usage.input_tokens
    if read >= _MIN_CONTEXT_TOKENS and len(prompt.prefix) > 4 * read:
        words = sum(1 for _ in re.finditer(r"\w{1,12}", prompt.prefix))
        if words > 1.25 * read:
            raise TooLong(f"the model read only {read} tokens of about {words} words", window=read)
