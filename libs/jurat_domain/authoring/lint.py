"""Find weak evaluations, mostly by their English wording. Hints never block a save."""

import re
from functools import lru_cache
from typing import Literal

from pydantic import Field

from jurat_domain.authoring.exact_checks import exact_check_for
from jurat_domain.base import Model
from jurat_domain.checks.message import NotContains
from jurat_domain.evaluation import Evaluation
from jurat_domain.experiment import Experiment
from jurat_domain.scenario import EXPECTATION, Scenario

Rule = Literal[
    "two-things", "not-yes-or-no", "nothing-to-look-for", "style", "given-away", "only-negative", "exact-check"
]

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
    "exact-check": (
        "can be an exact check, which needs no model",
        "If its names and text are spelled as the agent spells them, replace the question with:",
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
_SECOND_QUESTION = re.compile(
    rf"(?<!\bgo)(?<!\btry) and (?:also\b|(?:{_AUXILIARY}) (?:it|they|the agent)\b"
    rf"|(?:then )?(?:{_VERBS})s? (?:the|an?|to|for|it|them|its)\b)"
    r"|\bas well as\b"
)
_OPEN_QUESTION = re.compile(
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
_MAX_QUESTION_LENGTH = 2000
"""Longer questions are rubrics, which the wording rules do not suit."""


class Hint(Model):
    scenario: str
    evaluation: str = Field(description="The evaluation's id, or `expectation`.")
    rule: Rule
    problem: str
    repair: str
    check: str | None = Field(None, description="For `exact-check`: the YAML that can take the question's place.")

    @property
    def is_fault(self) -> bool:
        """False for the offer of an exact check, since the question works as it is."""
        return self.check is None

    def __str__(self) -> str:
        advice = f"{self.repair} {self.check}" if self.check else self.repair
        return f"{self.scenario}/{self.evaluation} {self.problem} ({self.rule}). {advice}"


class ExperimentHint(Hint):
    experiment: str

    def __str__(self) -> str:
        return f"{self.experiment}/{super().__str__()}"


def lint(experiment: Experiment) -> list[Hint]:
    return [hint for scenario in experiment.scenarios for hint in lint_scenario(scenario)]


def lint_scenario(scenario: Scenario) -> list[Hint]:
    asked = [(EXPECTATION, scenario.expectation, scenario.floor)]
    asked += [(each.id, each.judging_instructions, each.floor) for each in scenario.evaluations]
    broken: list[tuple[str, Rule]] = []
    for name, text, floor in asked:
        if not text or len(text) > _MAX_QUESTION_LENGTH:
            continue
        question = text.lower().strip()
        broken += [(name, rule) for rule in _wording_faults(question, floor is not None, text is scenario.expectation)]
        if scenario.prompt and _given_away(question, scenario.prompt):
            broken.append((name, "given-away"))
    if not scenario.expectation and all(map(_is_negative, scenario.evaluations)):
        broken.append((scenario.evaluations[0].id, "only-negative"))
    hints = [_hint(scenario, name, rule) for name, rule in broken]
    for evaluation in scenario.evaluations:
        if check := _offered_check(evaluation):
            hints.append(_hint(scenario, evaluation.id, "exact-check", check))
    return hints


def _hint(scenario: Scenario, evaluation: str, rule: Rule, check: str | None = None) -> Hint:
    problem, repair = _ADVICE[rule]
    return Hint(scenario=scenario.id, evaluation=evaluation, rule=rule, problem=problem, repair=repair, check=check)


def _offered_check(evaluation: Evaluation) -> str | None:
    """Find the check for a yes-or-no question. A check gives no score, so a question with a floor has none."""
    question = evaluation.judging_instructions
    if not question or len(question) > _MAX_QUESTION_LENGTH or evaluation.floor is not None:
        return None
    return exact_check_for(question)


def _is_negative(evaluation: Evaluation) -> bool:
    return isinstance(evaluation.check, NotContains) or (evaluation.check or evaluation).about == "absence"


@lru_cache(maxsize=1024)
def _wording_faults(text: str, scored: bool, expectation: bool) -> tuple[Rule, ...]:
    """Expectations and scored questions may ask several things. Scored questions may also judge style."""
    bare = _QUOTED.sub("quoted", text)
    words = _words(bare) - _FILLER
    single = not (scored or expectation)
    found: dict[Rule, object] = {
        "two-things": single and (bare.count("?") > 1 or _SECOND_QUESTION.search(bare)),
        "not-yes-or-no": single and _OPEN_QUESTION.match(bare),
        "nothing-to-look-for": words and words <= _VAGUE,
        "style": not scored and words & _STYLE and words <= _STYLE | _VAGUE | _MANNER,
    }
    return tuple(rule for rule, broken in found.items() if broken)


def _given_away(text: str, prompt: str) -> bool:
    """Whether the prompt, outside its questions, states the words that the agent is to say."""
    answer = _ANSWER.search(text)
    if not answer or _NEGATED.search(text):
        return False
    # In a reading task, the answer belongs in the prompt.
    if len(prompt) > 300 or _READING.search(prompt):
        return False
    wanted = _words(answer[1]) - _FILLER
    sentences = re.split(r"(?<=[.?!\n])\s", prompt.lower())
    stated = (s for s in sentences if not s.rstrip().endswith("?") and " or " not in s)
    return bool(wanted) and any(wanted <= _words(sentence) for sentence in stated)
