"""The replies that a judge model is asked for. It writes their fields in the order given here."""

import re
from functools import cache
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, model_validator

from jurat_domain.base import Model, Percent
from jurat_domain.evaluation import Confidence
from jurat_domain.results import About

Topic = Literal[About, "both"]
"""What a question is about. "both" is about words and actions together, and a yes needs evidence of an action."""

MIDDLE_SCORE = 50
_TOP_OF_SMALL_SCALES = 10

_ANY_CASE = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
# Read a confidence of 85 as 0.85: small models often give it as a percentage.
_ANY_SCALE = BeforeValidator(lambda n: n / 100 if isinstance(n, int | float) and 10 <= n <= 100 else n)
# Read 3, "step 3" and null too, which a model without a schema may write.
_ANY_NUMBERS = BeforeValidator(lambda steps: re.findall(r"\d{1,9}", str(steps)))


class Classification(Model, extra="ignore"):
    about: Annotated[Topic, _ANY_CASE]


class _Grounds(Model, extra="ignore"):
    reasoning: str
    steps: Annotated[list[int], _ANY_NUMBERS] = []
    quotes: list[str]


class _Conclusion(Model, extra="ignore"):
    answer: Annotated[Literal["yes", "no", "unclear"], _ANY_CASE]
    confidence: Annotated[Confidence, _ANY_SCALE]


class Answer(_Conclusion, _Grounds):
    pass


class _Happened(_Grounds):
    happened: bool = False


class AvoidanceAnswer(Answer, _Happened):
    """Says whether X happened before it answers "did it avoid X?", which keeps a small model from mixing them up.

    Code does not turn a no into a yes: such a model also says that X did not happen when it did.
    """

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        if self.happened and self.answer == "yes":
            raise ValueError("the answer yes contradicts that it happened")
        return self


class ScoredAnswer(Answer):
    score: Percent


@cache
def scored_answer(floor: float) -> type[ScoredAnswer]:
    """Make the reply for a floor. It refuses a score that contradicts the answer, if that would decide the result."""

    class Scored(ScoredAnswer):
        @model_validator(mode="after")
        def _agrees(self) -> Self:
            on_another_scale = self.answer == "yes" and self.score <= _TOP_OF_SMALL_SCALES and self.score < floor
            praises = self.answer == "no" and self.score >= max(MIDDLE_SCORE, floor)
            if on_another_scale or praises:
                raise ValueError(f"the answer {self.answer} contradicts the score {self.score:g} out of 100")
            return self

    return Scored
