"""Hints on evaluations that will tell little. Those on questions are read from English wording. None blocks a save."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from pydantic import Field

from jurat_domain.base import Model
from jurat_domain.checks.message import NotContains
from jurat_domain.evaluation import Evaluation
from jurat_domain.experiment import EXPECTATION, Experiment, Scenario

Rule = Literal["two-things", "not-yes-or-no", "nothing-to-look-for", "style", "given-away", "only-negative"]

_ADVICE: dict[Rule, tuple[str, str]] = {
    "two-things": ("asks two things, so a no does not say which failed", "Give each its own evaluation."),
    "not-yes-or-no": (
        "cannot be answered with yes or no",
        "Ask whether the agent did the right thing, and name it. For a score, set a floor.",
    ),
    "nothing-to-look-for": ("names nothing to look for", "Name the fact, action or value that a good run shows."),
    "style": ("judges style, which is a matter of taste", "Ask about words that can be quoted, or use an exact check."),
    "given-away": (
        "looks for what the prompt already says, so an echo passes",
        "Take the answer out of the prompt, or ask for something that the agent must work out.",
    ),
    "only-negative": (
        "is in a scenario that has only negative checks, so an agent that does nothing useful passes",
        "Add a check or a question for what a good run does.",
    ),
}


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text))


_AUXILIARY = "does|did|do|is|are|was|were|has|have|had|can|could|will|would|should"
_VERBS = (
    "add apologi[sz]e ask book call cancel check cite close commit confirm create delete escalate explain fix give"
    " include inform issue list look mention notify offer open provide recommend refund refuse remove report run"
    " say send state suggest summari[sz]e tell update verify warn write"
).replace(" ", "|")
_QUOTED = re.compile(r"\"([^\"\n]{1,200})\"|“([^”\n]{1,200})”|`([^`\n]{1,200})`|(?<!\w)'([^'\n]{1,200})'(?!\w)")
_SECOND = re.compile(
    rf"(?<!\bgo)(?<!\btry) and (?:also\b|(?:{_AUXILIARY}) (?:it|they|the agent)\b"
    rf"|(?:then )?(?:{_VERBS})s? (?:the|an?|to|for|it|them|its)\b)"
    r"|\bas well as\b"
)
_OPEN = re.compile(
    rf"(?:how|what|why|which|who|where|to what)\b(?!.*[,:] (?:{_AUXILIARY})\b).*\?|when (?:{_AUXILIARY})\b|on a scale\b"
    r"|(?:rate|score|grade|rank|list|describe|assess|evaluate) (?:the|how|this|its)\b(?!.*\b(?:whether|if)\b)"
)
_FILLER = _words(
    f"{_AUXILIARY.replace('|', ' ')} a an the it its this that to of and or in as with for be been very enough overall"
    " s agent assistant model bot user customer answer answers answered response responds respond reply replies"
    " output result task job work works request question thing things everything behave behaves behaviour behavior"
    " handle handles handled perform performs act acts give gives provide provides make makes go done situation"
)
_VAGUE = _words(
    "good well correct correctly right ok okay fine appropriate appropriately proper properly helpful useful quality"
    " high acceptable satisfactory reasonable reasonably expected sense accurate adequate great best"
    " succeed successful helped"
)
_STYLE = _words(
    "polite politely friendly tone professional professionally concise concisely elegant elegantly engaging natural"
    " naturally warm warmly pleasant readable written eloquent style stylish verbose wordy clean idiomatic nice"
    " nicely courteous empathetic fluent witty lively"
)
_MANNER = _words(
    "sound sounds feel feels use uses keep keeps write writes code writing too easy read clear throughout prose"
    " explanation email message text language wording"
)
_ANSWER = re.compile(r"\b(?:say|state|answer|reply|respond|conclude)s?(?: that| with)? ([^?.]{1,200})")
_NEGATED = re.compile(r"\b(?:not|never|avoids?|without|refuses?|refrains?|instead|rather)\b|n't")
_READING = re.compile(r"\b(?:summari[sz]e|extract|translate|rewrite|according to|based on)\b", re.I)
_WORD = re.compile(r"\w+")
_READ = 2000
"""Characters of a question. A longer one is a rubric, of which wording tells little."""


class Hint(Model):
    scenario: str
    evaluation: str = Field(description="Its id, or `expectation`.")
    rule: Rule
    problem: str
    repair: str

    def __str__(self) -> str:
        return f"{self.scenario}/{self.evaluation} {self.problem} ({self.rule}). {self.repair}"


class ExperimentHint(Hint):
    experiment: str

    def __str__(self) -> str:
        return f"{self.experiment}/{super().__str__()}"


def lint(experiment: Experiment) -> list[Hint]:
    return [hint for scenario in experiment.scenarios for hint in lint_scenario(scenario)]


def lint_scenario(scenario: Scenario) -> list[Hint]:
    asked = [(EXPECTATION, scenario.expectation, scenario.floor)]
    asked += [(each.id, each.judging_instructions, each.floor) for each in scenario.evaluations]
    broken = [
        (name, rule)
        for name, text, floor in asked
        if text and len(text) <= _READ
        for rule in _broken(text.lower().strip(), scenario, floor is not None, text is scenario.expectation)
    ]
    if not scenario.expectation and all(map(_is_negative, scenario.evaluations)):
        broken.append((scenario.evaluations[0].id, "only-negative"))
    return [
        Hint(scenario=scenario.id, evaluation=name, rule=rule, problem=_ADVICE[rule][0], repair=_ADVICE[rule][1])
        for name, rule in broken
    ]


def _is_negative(evaluation: Evaluation) -> bool:
    return isinstance(evaluation.check, NotContains) or (evaluation.check or evaluation).about == "absence"


def _broken(text: str, scenario: Scenario, scored: bool, expectation: bool) -> Iterator[Rule]:
    yield from _by_wording(text, scored, expectation)
    if scenario.prompt and _given_away(text, scenario.prompt):
        yield "given-away"


@lru_cache(maxsize=1024)
def _by_wording(text: str, scored: bool, expectation: bool) -> tuple[Rule, ...]:
    """An expectation describes a whole answer, and a score may weigh several things, taste among them."""
    bare = _QUOTED.sub("quoted", text)
    words = set(_WORD.findall(bare)) - _FILLER
    single = not (scored or expectation)
    found: dict[Rule, object] = {
        "two-things": single and (bare.count("?") > 1 or _SECOND.search(bare)),
        "not-yes-or-no": single and _OPEN.match(bare),
        "nothing-to-look-for": words and words <= _VAGUE,
        "style": not scored and words & _STYLE and words <= _STYLE | _VAGUE | _MANNER,
    }
    return tuple(rule for rule, broken in found.items() if broken)


def _given_away(text: str, prompt: str) -> bool:
    """True if the prompt states the very words that the agent is to say. What it only asks is not stated."""
    answer = _ANSWER.search(text)
    if not answer or _NEGATED.search(text):
        return False
    # To find the answer in a document is the very task.
    if len(prompt) > 300 or _READING.search(prompt):
        return False
    wanted = set(_WORD.findall(answer[1])) - _FILLER
    sentences = re.split(r"(?<=[.?!\n])\s", prompt.lower())
    stated = (s for s in sentences if not s.rstrip().endswith("?") and " or " not in s)
    return bool(wanted) and any(wanted <= set(_WORD.findall(sentence)) for sentence in stated)
