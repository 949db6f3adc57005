"""Claude Code sessions and streams."""

import re
from itertools import accumulate

from jurat_domain.record import Record, Said, Transcript
from jurat_domain.usage import Usage
from jurat_formats.transcripts import anthropic
from jurat_formats.transcripts.fields import Entry, first, label, listed, mapping
from jurat_formats.transcripts.steps import said, without_words
from jurat_formats.transcripts.tokens import stated_or_counted, total, usage_of

_NOT_SPOKEN = ("isMeta", "isCompactSummary", "isApiErrorMessage", "isSynthetic")
_INJECTED = re.compile(
    r"\s*(?:<(?:command-|local-command-|bash-std|bash-input|task-notification|ide_)|\[Request interrupted by user)"
)


def recognises(entry: Entry) -> bool:
    if entry.get("type") == "result":
        return not entry.keys().isdisjoint(("total_cost_usd", "num_turns", "session_id", "subtype"))
    return entry.get("type") in ("user", "assistant") and "content" in mapping(entry.get("message"))


def read(entries: list[Entry]) -> Transcript:
    lines = list({label(line.get("uuid")) or index: line for index, line in enumerate(entries)}.values())
    # A subagent's own file has no main chain.
    has_main = any(not _is_side(line) for line in lines)
    record: Record = []
    prompts: dict[str, int] = {}
    rewound: dict[int, int] = {}
    answered = False
    for line in lines:
        if line["type"] == "result":
            record += [] if answered or line.get("is_error") else said("message", line.get("result"))
            answered = False
            continue
        steps = _steps(line)
        if (has_main and _is_side(line)) or any(map(line.get, _NOT_SPOKEN)):
            steps = without_words(steps)
        # A second prompt with the same parent takes back all since the first.
        if steps and steps[0].type == "user" and line.get("parentUuid"):
            parent = f"{label(line.get('sessionId'))} {label(line['parentUuid'])}"
            rewound[prompts.setdefault(parent, len(record))] = len(record)
        answered = answered or any(step.type == "message" for step in steps)
        record += steps
    return Transcript(record=_after_rewinds(record, rewound), usage=_usage(lines))


def _after_rewinds(record: Record, rewound: dict[int, int]) -> Record:
    """`rewound` has the start and end of each stretch that was taken back. Its words go, and what tools did stays."""
    ends = accumulate((rewound.get(index, 0) for index in range(len(record))), max)
    return [s for i, (s, end) in enumerate(zip(record, ends, strict=True)) if i >= end or not isinstance(s, Said)]


def _is_side(line: Entry) -> bool:
    return bool(line.get("isSidechain") or line.get("parent_tool_use_id"))


def _steps(line: Entry) -> Record:
    content = line["message"]["content"]
    if line["type"] == "assistant":
        steps = anthropic.steps("assistant", content)
        return without_words(steps) if line["message"].get("model") == "<synthetic>" else steps
    blocks = [block for block in listed(content) if not _is_injected(block)]
    details = mapping(first(line, "tool_use_result", "toolUseResult"))
    return anthropic.steps("user", blocks, first(details, "exit_code", "exitCode"))


def _is_injected(block: object) -> bool:
    text = label(mapping(block).get("text", block)).strip()
    return bool(_INJECTED.match(text)) or (text.startswith("<system-reminder>") and text.endswith("</system-reminder>"))


def _usage(lines: list[Entry]) -> Usage:
    totals = []
    messages: dict[str | int, object] = {}
    for index, line in enumerate(lines):
        if line["type"] == "result":
            stated = usage_of(line.get("usage"), first(line, "total_cost_usd", "cost_usd"))
            totals.append(stated_or_counted(stated, map(usage_of, messages.values())))
            messages = {}
        elif usage := line["message"].get("usage"):
            messages[label(line["message"].get("id")) or index] = usage
    return total([*totals, *map(usage_of, messages.values())])
