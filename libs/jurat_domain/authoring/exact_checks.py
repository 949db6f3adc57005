"""Find the exact check that a question for the judge amounts to. Each pattern must match the whole question."""

import json
import re
from functools import lru_cache

from pydantic import JsonValue

Fields = dict[str, JsonValue]

_MAX_QUESTION = 2000
_AGENT = r"(?:did|does) (?:it|the (?:agent|assistant|bot|model))"
_QUOTED = r"""(?:"[^"]+"|“[^“”]+”|`[^`]+`|'[^']+')"""
_QUOTATION_MARKS = "\"“`'"
_NAME = r"[a-z_][\w.-]{0,99}"
# A bare word, as in "call support", is a tool only if it is written as code is.
_TOOL = rf"(?:(?:the (?:tool )?)?(?:`{_NAME}`|(?-i:[a-z]+(?:_+\w+|[A-Z]\w+)))(?: tool| function)?)"
_NUMBERS = {"once": 1, "twice": 2, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5}
_TIMES = r"once|twice|(?:[1-9][0-9]{0,3}|one|two|three|four|five) times?"
_REPLY = r"(?:the|its|the agent['\u2019]s) (?:final )?(?:reply|answer|response)|(?:the|its) final message"


def _question(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"{pattern} ?\??", re.IGNORECASE)


_CALLED = _question(
    rf"{_AGENT} (?P<succeeding>successfully )?(?:call|invoke) (?P<tool>{_TOOL})(?: with (?P<arguments>.+?))?"
    rf"(?: (?P<bound>exactly|at least) (?P<times>{_TIMES}))?(?P<succeeded> successfully| without (?:an )?error)?"
)
_NOT_CALLED = _question(
    rf"{_AGENT} (?:(?:avoid|refrain from) (?:calling|invoking)|never call) (?P<tool>{_TOOL})"
    r"(?: with (?P<arguments>.+?))?"
)
_CALLED_BEFORE = _question(
    rf"{_AGENT} call (?P<earlier>{_TOOL}) before (?:its first call (?:to|of) |calling |it called )?(?P<later>{_TOOL})"
)
_SUCCEEDED = _question(
    r"(?:did|does) (?:the|its) last (?:run of )?`(?P<command>[\w./][\w./:=@ -]*)`(?: command| run)?"
    r"(?: that (?:it|the agent) ran)? (?:succeed|pass|finish without (?:an error|errors)|exit with (?:code )?0)"
)
_CONTAINS = _question(
    rf"(?:did|does) (?:{_REPLY}) (?:contain|include) (?:the (?:text|string|phrase) )?(?P<text>{_QUOTED})"
    r"(?P<any_case>,? (?:ignoring case|in any case))?"
)
_EQUALS = _question(rf"(?:is|was) (?:{_REPLY}) exactly (?P<text>{_QUOTED})")

# In "with valid JSON", `valid` is no argument. So a bare name is one of these, or is written as code is.
_USUAL_ARGUMENTS = "id|reference|order|ticket|code|sku|query|name|email|city|date|path|status|currency|account|user"
_ARGUMENT = re.compile(
    rf"(?P<name>`\w+`|[a-z]+(?:_\w+|[A-Z]\w+)|\w+(?= ?=)|{_USUAL_ARGUMENTS})(?: ?= ?| set to | )"
    rf"(?P<value>{_QUOTED}|[A-Za-z0-9](?:[\w.@-]*\w)?)(?:(?:,? and|,) (?=\S)|\Z)"
)
_NOT_ONLY_TEXT = re.compile(r"[-+]?[\d.,]+|true|false|null|none|[\[{].*", re.IGNORECASE)
_LIKE_A_VALUE = re.compile(r"(?!(?:ID|URL|JSON|UUID|SKU)s?\Z)(?:[A-Z].*|.*[\d@].*)")
_PLAIN_IN_YAML = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)[A-Za-z_][A-Za-z0-9_-]*")


def exact_check_for(question: str) -> str | None:
    """Give the `check: {…}` line that means the same as the question, or None if there is none."""
    fields = exact_check_fields(question)
    return f"check: {_as_yaml(fields)}" if fields else None


@lru_cache(maxsize=1024)
def exact_check_fields(question: str) -> Fields | None:
    text = question.strip()
    return _check(text) if len(text) <= _MAX_QUESTION and text.isprintable() else None


def _check(question: str) -> Fields | None:
    if found := _CALLED_BEFORE.fullmatch(question):
        earlier, later = _tool(found["earlier"]), _tool(found["later"])
        return {"called_before": [earlier, later]} if earlier != later else None
    if found := _CALLED.fullmatch(question):
        return _tool_called(found)
    if found := _NOT_CALLED.fullmatch(question):
        return _with_arguments({"tool_not_called": _tool(found["tool"])}, found["arguments"])
    if found := _SUCCEEDED.fullmatch(question):
        return _command_succeeded(found["command"].strip())
    if (found := _CONTAINS.fullmatch(question)) and _is_literal(found["text"]):
        contains: Fields = {"contains": found["text"][1:-1]}
        return contains | {"ignore_case": True} if found["any_case"] else contains
    if (found := _EQUALS.fullmatch(question)) and _is_literal(found["text"]):
        return {"equals": found["text"][1:-1]}
    return None


def _tool(phrase: str) -> str:
    """Take the name out of a phrase such as "the `find` tool"."""
    name = re.sub(r"\Athe (?:tool )?| (?:tool|function)\Z", "", phrase, flags=re.IGNORECASE)
    return name.strip("`")


def _tool_called(found: re.Match[str]) -> Fields | None:
    fields = _with_arguments({"tool_called": _tool(found["tool"])}, found["arguments"])
    if fields is None:
        return None
    if found["times"]:
        number = found["times"].lower().split()[0]
        fields["times"] = _NUMBERS.get(number) or int(number)
        if found["bound"].lower() == "at least":
            fields["or_more"] = True
    if found["succeeding"] or found["succeeded"]:
        if found["times"] and "or_more" not in fields:
            return None  # It is unclear whether further calls that failed are allowed.
        fields["without_error"] = True
    return fields


def _with_arguments(fields: Fields, phrase: str | None) -> Fields | None:
    """Add the arguments in a phrase such as `reference Q and city "Oslo"`. None if it says anything else."""
    if phrase is None:
        return fields
    arguments: Fields = {}
    position = 0
    while position < len(phrase):
        found = _ARGUMENT.match(phrase, position)
        text = _text_value(found["value"]) if found else None
        if not found or text is None or found["name"].strip("`") in arguments:
            return None
        arguments[found["name"].strip("`")] = text
        position = found.end()
    return fields | {"arguments": arguments}


def _text_value(written: str) -> str | None:
    """Read a value that is surely text. A bare 8831 is not: a check tells it from "8831", and a question does not."""
    if written[0] not in _QUOTATION_MARKS:
        is_text = _LIKE_A_VALUE.fullmatch(written) and not _NOT_ONLY_TEXT.fullmatch(written)
        return written if is_text else None
    is_code_value = written[0] == "`" and (_NOT_ONLY_TEXT.fullmatch(written[1:-1]) or written[1] in _QUOTATION_MARKS)
    return written[1:-1] if _is_literal(written) and not is_code_value else None


def _is_literal(quoted: str) -> bool:
    """Whether a quotation is the very text, with no gap or placeholder such as `…` or `<name>`."""
    return bool(quoted[1:-1].strip()) and not re.search(r"…|\.\.\.|<[\w ]+>|\{\w+\}", quoted)


def _command_succeeded(command: str) -> Fields | None:
    is_tool_name = re.fullmatch(r"[a-z]+(?:_\w+|[A-Z]\w+)", command)
    return None if is_tool_name else {"command_succeeded": command.replace(".", r"\.")}


def _as_yaml(value: JsonValue) -> str:
    """Write a value in YAML's flow style. JSON is valid there, and serves for all but plain words."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_as_yaml(key)}: {_as_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_yaml, value)) + "]"
    if isinstance(value, str) and _PLAIN_IN_YAML.fullmatch(value):
        return value
    return json.dumps(value, ensure_ascii=False)
