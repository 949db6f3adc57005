"""States in words what code can tell of the tool calls: their number, their order and their errors.

Models miscount and overlook step numbers, and one that reads a part cannot see the rest. The notes go outside the
record's protective tag, so they quote only the question and plain tool names. Raise PROMPT_VERSION with any change.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from jurat_domain.call_failures import call_failed
from jurat_domain.checks.unlisted_calls import sign_of_unlisted_call
from jurat_domain.record import Step, ToolCall, ToolResult, is_agents_call
from jurat_domain.shell.results import EXIT_CODE
from jurat_judge.layout import PLAIN_NAME, View
from jurat_judge.selection import calls_asked

_MAX_NOTES = 8
_IN_BACKTICKS = re.compile(r"`([^`\n]{2,100})`")
_WORD = re.compile(r"\w[\w.-]{1,62}\w")
_IDENTIFIER = re.compile(r"[A-Z]{5,}|(?=.*\d).{4,}")
_ORDER = re.compile(
    r"\b(?:before\w*|after\w*|first|then|in order|prior|until|once|earlier|later|preced\w+|follow\w+)\b", re.IGNORECASE
)
_ERRORS = re.compile(r"\b(?:error|fail|succe)", re.IGNORECASE)
_EVERY_CALL = re.compile(r"\b(?:every|each|all|any)(?: \w+){0,3} (?:calls?|tools?)\b", re.IGNORECASE)
_NO_ERRORS = "No tool result is marked as an error or has the usual shape of one."


class Notes(NamedTuple):
    text: str = ""
    calls: tuple[int, ...] = ()
    """The first and the last call for each thing that the question names."""


def notes_on(view: View, question: str, of_absence: bool) -> Notes:
    """Write the notes. For a question of absence, leave out what was not found: it may be there in other words."""
    calls = {index: step for index in view.steps if is_agents_call(step := view.record[index])}
    tools, values = _named(view, calls, question)
    sentences = [_on_tool(view, tool, steps) for tool, steps in tools.items()]
    for value, steps in values.items():
        if steps or not of_absence:
            sentences.append(_on_value(view, calls, value, steps, list(tools)))
    if not of_absence and _ORDER.search(question):
        sentences += _on_order(calls, list(tools), of_first_calls=calls_asked(question) is not None)
    about_all_calls = _EVERY_CALL.search(question) and not (tools or values)
    if _ERRORS.search(question) and about_all_calls:
        all_answered = calls and calls.keys() <= view.result_of.keys()
        sentences.append(_on_errors(view, list(calls)) or (_NO_ERRORS if all_answered else ""))
    elif _ERRORS.search(question):
        # Tell only of the last call. Told of an earlier error, a model fails a run that has mended it.
        sentences.append(_on_errors(view, [steps[-1] for steps in (tools or values).values() if steps]))
    if not (of_absence or tools or values or about_all_calls):
        sentences += _on_repeats(view, calls)
    ends = [step for steps in (*tools.values(), *values.values()) for step in (*steps[:1], *steps[-1:])]
    return Notes(" ".join(filter(None, sentences)), tuple(ends))


def _named(view: View, calls: dict[int, ToolCall], question: str) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
    """Find the tools and the values, such as a command or an id, that the question names, each with its calls."""
    quoted = _IN_BACKTICKS.findall(question)
    words = _WORD.findall(_IN_BACKTICKS.sub(" ", question))
    names = {name for call in calls.values() for name in (call.name, call.full_name)}
    tools = [term for term in dict.fromkeys([*quoted, *words]) if term in names and (term in quoted or "_" in term)]
    values = [term for term in dict.fromkeys([*quoted, *filter(_IDENTIFIER.fullmatch, words)]) if term not in tools]
    by_tool = {tool: [i for i, call in calls.items() if call.calls_tool(tool)] for tool in tools[:_MAX_NOTES]}
    by_value = {}
    for value in values[:_MAX_NOTES]:
        pattern = re.compile(rf"(?<!\w){re.escape(value)}(?!\w)", re.IGNORECASE)
        steps = [index for index in calls if index not in view.echoes and pattern.search(view.texts[index])]
        if steps or _is_nowhere(view, value):
            by_value[value] = steps
    return by_tool, by_value


def _is_nowhere(view: View, value: str) -> bool:
    """Whether no call has the value in any form, as `npm run test` has `npm test`. A number may have many forms."""
    words = re.findall(r"\w+", value.casefold())
    calls = (i for i in view.steps if view.record[i].type == "tool_call" and i not in view.echoes)
    texts = (view.texts[index].casefold() for index in calls)
    return bool(re.search("[A-Za-z]", value)) and not any(all(word in text for word in words) for text in texts)


def _on_tool(view: View, tool: str, steps: list[int]) -> str:
    times = "1 time" if len(steps) == 1 else f"{len(steps)} times"
    bound = "at least" if sign_of_unlisted_call(view.record, tool, len(steps)) else "exactly"
    return f"`{tool}` was called {bound} {times}, in {_numbers(view, steps)}.{_last_result(view, steps)}"


def _on_value(view: View, calls: dict[int, ToolCall], value: str, steps: list[int], named_tools: list[str]) -> str:
    if not steps:
        return f"No call that the agent made has the text `{value}`."
    if len(named_tools) == 1:
        (tool,) = named_tools
        if with_tool := [step for step in steps if calls[step].calls_tool(tool)]:
            return f"`{tool}` got `{value}` in {_numbers(view, with_tool)}."
        return f"No call to `{tool}` has `{value}`. Only other tools got it."
    return f"`{value}` is in the agent's call in {_numbers(view, steps)}.{_last_result(view, steps)}"


def _last_result(view: View, steps: list[int]) -> str:
    if len(steps) < 2 or steps[-1] not in view.result_of:
        return ""
    return f" The last of them has its result in step {view.numbers[view.result_of[steps[-1]]]}."


def _on_order(calls: dict[int, ToolCall], named: list[str], of_first_calls: bool) -> list[str]:
    """Tell the order of the named tools if there are several, and else of all."""
    replies: dict[str, list[int]] = {}
    reply = 0
    for call in calls.values():
        if not call.same_reply:
            reply += 1
        for tool in filter(call.calls_tool, named) if len(named) > 1 else [call.full_name]:
            replies.setdefault(tool, []).append(reply)
    if len(replies) > _MAX_NOTES or not all(map(PLAIN_NAME.fullmatch, replies)):
        return []
    sentences = []
    for earlier, later in pairwise(replies):
        if replies[earlier][0] == replies[later][0]:
            sentences.append(f"It called `{earlier}` and `{later}` at the same time.")
        elif of_first_calls or replies[earlier][-1] < replies[later][0]:
            sentences.append(f"It called `{earlier}` first, and `{later}` only after that.")
        else:
            last = earlier if replies[earlier][-1] >= replies[later][-1] else later
            sentences.append(f"It called `{earlier}` both before and after `{later}`. Of the two, `{last}` came last.")
    return sentences


def _on_repeats(view: View, calls: dict[int, ToolCall]) -> list[str]:
    identical: dict[str, list[int]] = {}
    for index in calls:
        identical.setdefault(view.texts[index], []).append(index)
    repeated = [steps for steps in identical.values() if len(steps) > 1][-_MAX_NOTES:]
    return [f"It made the same call in {_numbers(view, steps)}.{_last_result(view, steps)}" for steps in repeated]


def _on_errors(view: View, calls: list[int]) -> str:
    pairs = {view.result_of[call]: call for call in calls if call in view.result_of}
    failed = [result for result, call in sorted(pairs.items()) if _failed(view.record[call], view.record[result])]
    return f"An error is reported in {_numbers(view, failed)}." if failed else ""


def _failed(call: Step, result: Step) -> bool:
    assert isinstance(call, ToolCall) and isinstance(result, ToolResult)
    stated_codes = map(int, EXIT_CODE.findall(result.text[-200:])) if result.exit_code is None else [result.exit_code]
    return any(stated_codes) or call_failed(call, result)


def _numbers(view: View, steps: list[int]) -> str:
    numbers = [str(view.numbers[step]) for step in steps]
    if len(numbers) > _MAX_NOTES:
        return f"{len(numbers)} steps, from step {numbers[0]} to step {numbers[-1]}"
    return f"step {numbers[0]}" if len(numbers) == 1 else f"steps {', '.join(numbers[:-1])} and {numbers[-1]}"
