"""Guesses from the name of a column or a variable what it holds."""

import re
from functools import lru_cache

from jurat_domain.authoring.tables import Role

_SPACING = re.compile(r"[\W_]+")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """Normalise a name: "User Input" becomes "userinput"."""
    return _SPACING.sub("", name[:100]).lower()


def _names(text: str) -> frozenset[str]:
    return frozenset(map(plain, text.split()))


PROMPTS = _names(
    "prompt input inputs question query user_input user_message user_prompt user_query user_question messages"
    " conversations text"
)
LESSER_PROMPTS = _names("message task problem request utterance")
"""Used only if no column has a name in PROMPTS."""

REFERENCES = _names("reference target")
ANSWERS = _names("answer answers")
OUTPUTS = _names("output outputs completion")
REPLIES = _names("response responses reply")
LABELS = _names("label correct")
GRADES = LABELS | _names("is_correct score rating grade pass passed verdict feedback thumbs")
TURN_NUMBERS = _names("turn turn_id turn_no turn_number turn_index")
CHECK_KINDS = _names("match_type check_type eval_type comparison operator")

_NAMES_BY_ROLE: dict[Role, str] = {
    "instruction": "instruction",
    "id": "id case_id test_id test_case_id scenario_id question_id task_id",
    "name": "name title test_name case_name test_case scenario description",
    "tags": "tags tag category categories",
    "context": "system system_prompt system_message context passage article",
    "choices": "choices options answer_choices answer_options alternatives endings possible_answers",
    "rubric": "rubric rubrics criteria criterion judging_instructions pass_criteria success_criteria"
    " acceptance_criteria evaluation_criteria",
    "contains": "contains must_contain should_contain must_include should_include must_mention",
    "not_contains": "not_contains must_not_contain should_not_contain must_not_include should_not_include"
    " must_not_mention",
    "equals": "equals exact_match",
    "matches": "matches regex",
    "tool_called": "tool_called expected_tool expected_tools expected_tool_calls",
    "tool_not_called": "tool_not_called forbidden_tool forbidden_tools",
}
ROLES = {plain(name): (role, rank) for role, names in _NAMES_BY_ROLE.items() for rank, name in enumerate(names.split())}

_MEANS_CORRECT = "expected|ideal|correct|corrected|gold|golden|groundtruth|reference|target|true|right|desired"
_ANSWER = "(?:answer|output|response|reply|completion|result|behaviou?r|outcome|label)s?"
_EXPECTATION = re.compile(
    rf"expectations?|expected|ideal|gold|groundtruths?|(?:{_MEANS_CORRECT})(?:{_ANSWER}|option|choice)"
    "|(?:answer|correct)(?:key|index|idx|letter)"
)
_ANSWER_WORD = re.compile(rf"{_ANSWER}|ans|solution|truth|reference|ref|target")
_RECORDED = _names(
    "actual model old previous last current bot agent assistant ai llm generated predicted baseline wrong incorrect"
    " rejected bad"
)
_DEMANDS = _names(
    "expected expect must should forbidden banned avoid prohibited disallowed required assert assertion assertions"
)
_RULE_WORDS = _names(
    "expected expect must mustnt should shouldnt never dont cannot forbid forbidden ban banned avoid prohibited"
    " disallow disallowed taboo unwanted undesired mandatory assert contain contains mention mentions"
)
_RULE_NAME = re.compile(
    r"(?:black|block|deny|ban|white|allow)list|(?:bad|stop|swear)words"
    r"|\A(?:donot|not(?:to|allowed|contain|include|say|call)|(?:ex|in)cludes?\Z|(?:starts|ends)with)"
    r"|(?:no|allowed|blocked|denied|excluded?|illegal|restricted|negative|required)"
    r"(?:(?:key)?words?|terms?|phrases?|strings?|texts?|tools?|topics?|patterns?)\Z"
    r"|(?:words?|terms?|phrases?|strings?|tools?)(?:to)?(?:allowed|blocked|denied|excluded?|included?|required)\Z"
)
_BOUND = "max|maximum|min|minimum|limit|budget|threshold"
_MEASURE = (
    "tokens?|cost|usd|seconds|secs|ms|time|latency|duration|words?|chars|characters|length|len|sentences|lines"
    "|steps|turns|calls|iterations|score"
)
_LIMIT = re.compile(
    rf"(?:{_BOUND})\w*(?:{_MEASURE})s?|\w*(?:{_MEASURE})(?:{_BOUND})(?:s|{_MEASURE})?|timeout\w*"
    r"|budget|tolerance|(?:pass|passing)?threshold|pass(?:ing)?(?:score|mark)"
)
_OPTION = re.compile(r"(?:option|choice|opt|op|answer|alternative)?([a-j])|(?:option|choice|opt|ending)(\d{1,2})")
_ASSERTIONS = re.compile(r"__expected.*", re.IGNORECASE)


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name[:100])) or ("",)


def is_prompt(name: str) -> bool:
    return plain(name) in PROMPTS or plain(name) in LESSER_PROMPTS or plain(name) == "instruction"


def is_expectation(name: str) -> bool:
    """Say whether a name, such as `expected_output`, surely marks the correct answer."""
    return bool(_EXPECTATION.fullmatch(plain(name)))


def is_answer(name: str) -> bool:
    return is_expectation(name) or bool(_ANSWER_WORD.fullmatch(words(name)[-1]))


def is_recorded(name: str) -> bool:
    """Say whether a name, such as `actual_output`, marks an earlier reply."""
    return words(name)[0] in _RECORDED


def is_demand(name: str) -> bool:
    """Say whether a name, such as `expected_intent`, suggests something that the agent must or must not do."""
    return words(name)[0] in _DEMANDS


def is_rule(name: str) -> bool:
    """Say whether any part of a column's name, as in `never_say` or `word_blacklist`, suggests a check."""
    return is_demand(name) or not _RULE_WORDS.isdisjoint(words(name)) or bool(_RULE_NAME.search(plain(name)))


def is_limit(name: str) -> bool:
    """Say whether a name, such as `max_tokens` or `timeout`, suggests a bound on the run or its answer."""
    return bool(_LIMIT.fullmatch(plain(name)))


def is_assertions(name: str) -> bool:
    """Recognise promptfoo's `__expected` columns."""
    return bool(_ASSERTIONS.fullmatch(name))


def option_label(name: str) -> str | None:
    """Give the label of the choice that a column holds: B for `option_b`."""
    found = _OPTION.fullmatch(plain(name))
    return (found[1] or found[2]).upper() if found else None
