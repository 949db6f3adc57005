"""Find signs of tool calls that the record does not list as calls."""

import json
import re
from collections.abc import Iterator

from jurat_domain.folding import fold_lookalikes
from jurat_domain.record import NOT_OBSERVED, UNNAMED_TOOL, UNSEEN_CALLS, Record, Step, ToolCall, ToolResult
from jurat_domain.shell.lines import lines_of
from jurat_domain.shell.searching import may_run
from jurat_domain.text import shorten

_CONTEXT = 200
_CALL_WORD = r"(?i:tool|call|function|action|invo|recipient|span|name|command|step|type)"
# These match the text around a tool's name that suggests a call, such as `"tool": "` or `Calling `.
_KEY_OR_TAG = re.compile(
    rf"""(?:{_CALL_WORD}\w*\\?["']?\s*[:=]\s*(?:\[[^\]]*)?\\?["'] | <(?:function=|(?:\w*name|tool)>\s*)? | \bto=
    | <[|\uff5c]tool[^<>]*>\s* | (?i:tool|call)\w*["']:\s*\{{[^{{}}]*["'])
    (?:[\w-]+(?:\.|__))*\Z""",
    re.VERBOSE,
)
_LABEL = re.compile(
    r"""(?:\b(?i:tool|function|action|call)[\w\ \#]{0,12}(?:\([^()\n]*\))?[:=\]>]\W{0,4}
    | (?:TOOL|CALL)\w*\W{1,3} | name=
    | (?i:(?:call|invok|execut|runn|us)(?:ing|ed)\W+(?:the\ )?(?:tool|function))\W{1,4})\Z""",
    re.VERBOSE,
)
_VERB = re.compile(
    r"""(?:(?<!not\ )(?<!n't\ )(?<!never\ )(?<!without\ )\b(?i:calling|called|invoking|invoked|executing|running|using)
    | ^\s*(?:-+>|=>|[→>$🔧]) | Calls:)\W{1,4}\Z | ^[\W\dT]*\d\d:\d\d:\d\d.*\Z""",
    re.VERBOSE | re.MULTILINE,
)
_OTHER_ACTION = re.compile(
    r"(?:can|may|should|is|check|get|list|find|search|validate|verify|preview|simulate|estimate|undo|cancel|request|ask)_"
)
_IN_OFFERED_LIST = re.compile(r"""(?:available|allowed|enabled)_?[tT]ools["']:\s*\[[^\]{]*\Z""")
_ARGUMENTS = re.compile(r"""\((?!s\))| +\w+=|\s*\{\s*\\?["']|\\?["']\s*:\s*\{""")
_CALL_WORD_ON_LINE = re.compile(rf"(?:{_CALL_WORD}|(?i:execut|running|using))[^\n]*\Z")


def sign_of_unlisted_call(record: Record, tool: str, listed: int) -> str | None:
    """Describe the first sign that the tool was called more than `listed` times."""
    calls = [(number, step) for number, step in enumerate(record, 1) if isinstance(step, ToolCall)]
    has_servers = any(call.server for _, call in calls)
    for number, call in calls:
        if call.by_jurat or call.calls_tool(tool):
            continue
        if lookalike := _describe_lookalike(call, tool, has_servers):
            return f"step {number} is {lookalike}"
    if sign := sign_of_missing_calls(record):
        return sign
    mentions = [(number, text) for number, step in enumerate(record, 1) for text in _mentions(step, tool)]
    if len(mentions) > listed:
        return f"step {mentions[0][0]} has what may be a call that Jurat cannot read: “{mentions[0][1]}”"
    return None


def sign_of_missing_calls(record: Record) -> str | None:
    """Describe the first sign that the record lacks calls, of whichever tool."""
    calls = sum(isinstance(step, ToolCall) for step in record)
    if sum(isinstance(step, ToolResult) for step in record) > calls + _duplicate_result_count(record):
        return "the record has a tool result without its call"
    if any(step.type == "other" and UNSEEN_CALLS in step.text for step in record):
        return "the transcript leaves out some calls, such as a subagent's"
    if any(step.type == "other" and step.text == NOT_OBSERVED for step in record):
        return "no model call passed the gateway"
    return None


def _duplicate_result_count(record: Record) -> int:
    made = {step.call_id for step in record if isinstance(step, ToolCall) and step.call_id}
    answered = [step.call_id for step in record if isinstance(step, ToolResult) and step.call_id in made]
    return len(answered) - len(set(answered))


def _describe_lookalike(call: ToolCall, tool: str, has_servers: bool) -> str | None:
    if call.name == UNNAMED_TOOL:
        return "a call without a name"
    server, _, name = tool.rpartition(".")
    # Strip a namespace or a trailing remark: `mcp__db__query` and `query (users)` both give `query`.
    own = re.split(r"__|[./:]|^[A-Z]\w*-", call.name.partition(" ")[0])[-1]
    if _letters(name) in (_letters(own), _letters(call.name)) and not (server and has_servers):
        return f"a call of {shorten(call.full_name, 80)}"
    # Frameworks put a toolset's name before its tools: `crm_delete_user`. `can_delete_user` is another tool.
    if "_" in tool and call.name.endswith(f"_{tool}") and not _OTHER_ACTION.match(call.name):
        return f"a call of {shorten(call.full_name, 80)}"
    for line in lines_of(call):
        if may_run(line, tool):
            return f"the command “{shorten(line, 80)}”"
    return None


def _letters(name: str) -> str:
    return name.casefold().replace("_", "").replace("-", "").replace(" ", "")


def _mentions(step: Step, tool: str) -> Iterator[str]:
    """Yield excerpts where the tool's name looks like a call. A plain word such as `search` needs more signs."""
    name = re.split(r"__|\.", tool)[-1]
    is_word = name.isalpha() and name[1:].islower()
    if isinstance(step, ToolCall) and not (is_word or step.by_jurat or step.calls_tool(tool)):
        text = json.dumps(step.arguments, ensure_ascii=False)
    elif step.type in ("message", "other"):
        text = fold_lookalikes(step.text) if "\x1b" in step.text else step.text
    else:
        return
    if not name or name not in text:
        return
    for found in re.finditer(rf"{re.escape(name)}(?![\w-])", text):
        start, end = found.span()
        before = text[max(0, start - _CONTEXT) : start]
        if re.search(r"(?<!\\)[^\W_]_?\Z", before[-3:]) or _IN_OFFERED_LIST.search(before):
            continue
        is_call = bool(_ARGUMENTS.match(text, end) or _KEY_OR_TAG.search(before))
        if step.type == "message":
            is_call = is_call or bool(_LABEL.search(before) or (not is_word and _VERB.search(before)))
        elif step.type == "other":
            is_call = is_call or not is_word or bool(_CALL_WORD_ON_LINE.search(before))
        if is_call:
            yield shorten(before[-40:].rpartition("\n")[2] + text[start : end + 60].partition("\n")[0], 120)
