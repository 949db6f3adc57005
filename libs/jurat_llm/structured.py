"""Asks a model for JSON of a given shape."""

from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

from pydantic import BaseModel

from jurat_domain.experiment import Judge
from jurat_domain.usage import Usage
from jurat_llm import ollama
from jurat_llm.call import (
    Call,
    FatalProviderError,
    ModelError,
    NoAnswer,
    ParameterRefused,
    Reply,
    RequestRefused,
    TooLong,
)
from jurat_llm.dialects import Dialect
from jurat_llm.models import Models
from jurat_llm.prompts import Prompt
from jurat_llm.shapes import BadReply, read_reply, schema_format, schema_in_words
from jurat_llm.windows import Limit, least, window_in_estimated_tokens

M = TypeVar("M", bound=BaseModel)

_SCHEMA_TOKENS = 100
_AGAIN = "Reply {number} was rejected, because {fault}. Reply with one JSON object, and keep it brief."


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
    tries: int = 3
    usage: Usage = field(default_factory=Usage)

    def __post_init__(self) -> None:
        if self.window and ollama.serves(self.model):
            self.parameters = {"num_ctx": self.window} | self.parameters

    @classmethod
    def panel(cls, models: Models, judge: Judge, patience: float) -> list[Self]:
        """Make a client for each of the judge's votes. Of its `others`, only Ollama's models get `num_ctx`."""
        clients = []
        for model in judge.voters:
            parameters = dict(judge.parameters)
            if model != judge.model and not ollama.serves(model):
                parameters.pop("num_ctx", None)
            clients.append(cls(models, model, patience, parameters, judge.window, sample=judge.votes > 1))
        return clients

    @classmethod
    def for_writing(cls, models: Models, model: str, patience: float) -> Self:
        """Make a client whose replies may be long, and vary."""
        return cls(models, model, patience, sample=True, bounded=False)

    async def room(self) -> int | None:
        """Return how many estimated tokens a whole prompt may have, or None if the window is unknown.

        After `ask` has raised TooLong, this is below the estimate of the refused prompt.
        """
        limit, dialect = await self._limit(), self._dialect()
        if limit.window is None:
            return limit.prompt
        reply = self._users_output_limit() or min(dialect.reply_tokens, limit.window // 5)
        schema = 0 if dialect.response_format == "json_schema" else min(_SCHEMA_TOKENS, limit.window // 10)
        return least(limit.window - min(reply, limit.window // 2) - schema, limit.prompt)

    async def ask(self, prompt: Prompt, shape: type[M]) -> M:
        """Return the model's reply. After a bad one, tell the model the fault and ask again."""
        asked, tried, cut_off = prompt, 0, 0
        while True:
            tried += 1
            try:
                reply = await self._complete(asked, shape, cut_off)
                return read_reply(reply, shape, prompt.prefix)
            except TooLong:
                await self._lower_room_below(prompt.estimate_tokens())
                raise
            except ModelError as error:
                if isinstance(error, RequestRefused | NoAnswer | FatalProviderError) or tried == self.tries:
                    raise
                if isinstance(error, BadReply):
                    if reply.is_cut_off:
                        cut_off += 1
                    note = _AGAIN.format(number=tried, fault=error.fault)
                    lines = (note, prompt.shorter if cut_off > 1 else "", prompt.question)
                    asked = replace(prompt, question="\n".join(filter(None, lines)))

    async def _complete(self, prompt: Prompt, shape: type[BaseModel], cut_off: int) -> Reply:
        """Send the prompt, adapting Jurat's own parameters until the model takes them."""
        dialect = self._dialect()
        while True:
            sent = prompt
            if dialect.response_format != "json_schema":
                sent = replace(prompt, system=f"{prompt.system}\n\n{schema_in_words(shape)}")
            output_limit = await self._output_limit(sent, dialect, cut_off)
            own = self._own_parameters(shape, dialect, output_limit)
            try:
                call = Call(self.model, sent.messages(self.model), own | self.parameters)
                reply = await self.models.complete(call, self.patience)
            except ParameterRefused as error:
                if (plainer := dialect.after_refusal(error.parameter, own)) is None:
                    raise
                dialect = plainer
            except TooLong as error:
                self.usage += error.usage
                self._lower(Limit(window=window_in_estimated_tokens(error, sent.estimate_tokens())))
                # vLLM also refuses a prompt that fits, if the output limit does not fit beside it.
                fits = prompt.estimate_tokens() <= (await self.room() or 0)
                if not fits or await self._output_limit(sent, dialect, cut_off) == output_limit:
                    raise
            else:
                self.usage += reply.usage + reply.check_usage
                thought = bool(reply.reasoning) or (reply.is_cut_off and not reply.text)
                self._remember(replace(dialect, reasons=dialect.reasons or thought))
                return reply

    def _own_parameters(self, shape: type[BaseModel], dialect: Dialect, output_limit: int | None) -> dict[str, Any]:
        """Return the parameters that Jurat adds to those that the user has set."""
        own: dict[str, Any] = {}
        if dialect.response_format == "json_schema":
            own["response_format"] = schema_format(shape)
        elif dialect.response_format == "json_object":
            own["response_format"] = {"type": "json_object"}
        if dialect.takes_temperature and not self.sample and "temperature" not in self.parameters:
            own["temperature"] = 0
        if output_limit:
            own["max_tokens"] = output_limit
        return own

    async def _output_limit(self, prompt: Prompt, dialect: Dialect, cut_off: int) -> int | None:
        """Choose an output limit that fits in the window. It grows with each reply that was `cut_off`."""
        if not self.bounded or not dialect.takes_output_limit or self._users_output_limit():
            return None
        growth = 3 if dialect.reasons else 2
        wanted = least(dialect.reply_tokens * growth**cut_off, dialect.most_reply_tokens)
        if (window := (await self._limit()).window) is None:
            return wanted
        # The estimate is a little high, so a reply that needs more room can have that margin too.
        prompt_tokens = int(prompt.estimate_tokens() * (0.85 if cut_off else 1))
        return least(wanted, max(window - prompt_tokens, window // 5, 1))

    def _users_output_limit(self) -> int | None:
        return self.parameters.get("max_tokens") or self.parameters.get("max_completion_tokens")

    async def _lower_room_below(self, estimate: int) -> None:
        """Halve a refused prompt, not the room, so that many refusals of like prompts count as one."""
        room = await self.room()
        if room is None or room >= estimate:
            self._lower(Limit(prompt=estimate // 2))

    async def _limit(self) -> Limit:
        return await self.models.windows.limit(self.model, self.window, self.parameters.get("num_ctx"))

    def _lower(self, limit: Limit) -> None:
        self.models.windows.lower(self.model, self.parameters.get("num_ctx"), limit)

    def _dialect(self) -> Dialect:
        return self.models.dialects.of(self.model, self.parameters.get("reasoning_effort"))

    def _remember(self, dialect: Dialect) -> None:
        if dialect != self._dialect():
            self.models.dialects.remember(self.model, self.parameters.get("reasoning_effort"), dialect)
