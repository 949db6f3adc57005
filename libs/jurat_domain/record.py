"""The record of a run: what was said and done, step by step."""

import json
import re
from collections import defaultdict, deque
from itertools import takewhile
from typing import Annotated, Literal, TypeGuard

from pydantic import Field, JsonValue, field_validator

from jurat_domain.base import Model
from jurat_domain.dialogues import split_dialogue
from jurat_domain.replies import Fault, says_nothing
from jurat_domain.text import too_deep
from jurat_domain.usage import Usage

_BY_JURAT = "Jurat ran it after the agent had ended. In a transcript, this is ignored."

UNNAMED_TOOL = "unknown"
UNSEEN_CALLS = "[The source tells of tool calls that it does not list.]"
"""Written into an `other` step when a transcript omits calls."""
NOT_OBSERVED = "[No model call passed the gateway, so the program's tool calls are not known.]"

_ANNOUNCES_WORK = re.compile(
    r"""(?:\b(?:let\ me|let['\u2019]s|I['\u2019]ll|I\ will|I(?:['\u2019]m|\ am)\ going\ to|one\ moment)\b(?!\ know)
    | \A(?:looking|checking|searching|fetching)\ (?![^,]*,)) [^.!?\n]*[.!:…]*\s*\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_CLOSING_TOOL = re.compile(r"transfer|hand_?off|escalat|finish|submit|complet|final|done|\bend|hang_?up", re.IGNORECASE)
_NULLS = ("None", "null", "undefined", "nil", "[]", "{}", '""')

TextType = Literal["user", "message", "reasoning", "document", "other"]


class Said(Model):
    """A step that is only text. A `document` was retrieved for the agent, and `other` is output of unknown meaning."""

    type: TextType
    text: str


class ToolCall(Model):
    type: Literal["tool_call"] = "tool_call"
    text: str = ""
    call_id: str | None = None
    name: str
    server: str | None = None
    """The MCP server that has the tool."""
    arguments: JsonValue = Field(default_factory=dict)
    same_reply: bool = Field(
        False,
        description="The model asked for it in the same reply as for the call before, so without that call's result.",
        exclude_if=lambda same: not same,
    )
    needs_approval: bool = Field(
        False, description="The tool runs only once a person approves.", exclude_if=lambda needs: not needs
    )
    unobserved: bool = Field(
        False,
        description="The program claims it, but the gateway did not see the model ask for it.",
        exclude_if=lambda unobserved: not unobserved,
    )
    reported_as: str | None = Field(
        None, description="The program's name for the tool, if not the model's.", exclude_if=lambda name: not name
    )
    by_jurat: bool = Field(False, description=_BY_JURAT)

    @field_validator("arguments", mode="before")
    @classmethod
    def _deep_as_text(cls, arguments: object) -> object:
        return json.dumps(arguments) if too_deep(arguments) else arguments

    @property
    def full_name(self) -> str:
        return f"{self.server}.{self.name}" if self.server else self.name

    def calls_tool(self, tool: str) -> bool:
        """Match `tool` as `name`, `server.name` or Claude Code's `mcp__server__name`."""
        return tool in (self.name, self.full_name, self.reported_as, f"mcp__{self.server}__{self.name}")


class ToolResult(Model):
    type: Literal["tool_result"] = "tool_result"
    text: str
    call_id: str | None = None
    tool: str | None = Field(
        None, description="The tool's name, if the result has that and no `call_id`.", exclude_if=lambda tool: not tool
    )
    is_error: bool = False
    exit_code: int | None = None
    by_jurat: bool = Field(False, description=_BY_JURAT)


Step = Annotated[Said | ToolCall | ToolResult, Field(discriminator="type")]
Record = list[Step]


def ran_by_jurat(step: Step) -> bool:
    return not isinstance(step, Said) and step.by_jurat


def is_agents_call(step: Step) -> TypeGuard[ToolCall]:
    return isinstance(step, ToolCall) and not step.by_jurat


def is_unobserved(step: Step) -> bool:
    return isinstance(step, ToolCall) and step.unobserved


def without_unobserved(record: Record) -> Record:
    """Blank the calls that the gateway did not see, and their results. The other steps keep their positions."""
    calls = {index for index, step in enumerate(record) if is_unobserved(step)}
    results = {result for call, result in results_by_call(record).items() if call in calls}
    blank = Said(type="other", text="")
    return [blank if index in calls or index in results else step for index, step in enumerate(record)]


class Transcript(Model):
    """A record as an agent reported it."""

    record: Record = []
    usage: Usage = Field(default_factory=Usage)
    usage_is_partial: bool = Field(False, description="Set if the usage leaves out some of the agent's replies.")
    fault: Fault | None = Field(None, description="Set if the reply was cut off or blocked, or cannot be read whole.")
    name: str | None = Field(None, max_length=4096, description="Where it comes from, such as a file.")

    @field_validator("record")
    @classmethod
    def _clear_by_jurat(cls, record: Record) -> Record:
        return [step.model_copy(update={"by_jurat": False}) if ran_by_jurat(step) else step for step in record]

    @property
    def has_prompt(self) -> bool:
        opening = takewhile(lambda step: step.type in ("user", "message"), self.record)
        return any(step.type == "user" for step in opening)


def with_prompt(prompt: str | None, record: Record, context: str | None = None) -> Record:
    """Put the prompt first in the record, in place of the agent's repeat of it."""
    if not prompt:
        return record
    echoes = (prompt.strip(), f"{context}\n\n{prompt}".strip())
    repeats_prompt = record and record[0].type == "user" and record[0].text.strip() in echoes
    steps = record[1:] if repeats_prompt else record
    return [Said(type="user", text=prompt), *without_printed_prompt(steps, prompt)]


def without_printed_prompt(steps: Record, prompt: str) -> Record:
    """If the last message prints the prompt as the user's turn of a dialogue, make that `other` output."""
    if not steps or steps[-1].type != "message":
        return steps
    echo, answer = split_dialogue(steps[-1].text, prompt)
    return [*steps[:-1], Said(type="other", text=echo), Said(type="message", text=answer)] if echo else steps


def quotable(step: Step) -> str:
    """The text that evidence quotes and offsets refer to."""
    if isinstance(step, ToolCall):
        return f"{step.full_name} {json.dumps(step.arguments, ensure_ascii=False)}"
    return step.text


def final_message(record: Record) -> tuple[int, str] | None:
    """Find the last turn's answer as (index, text). None if it only announces a tool call: "Let me check"."""
    in_agent_turn = called_tool_later = False
    for index in reversed(range(len(record))):
        step = record[index]
        if step.type == "message" and step.text.strip():
            if says_nothing(step.text):
                return None
            return None if called_tool_later and _ANNOUNCES_WORK.search(step.text[-300:]) else (index, step.text)
        if is_agents_call(step) and not _CLOSING_TOOL.search(step.name):
            called_tool_later = True
        if step.type == "user" and in_agent_turn:
            break
        in_agent_turn = in_agent_turn or step.type != "user"
    return None


def has_empty_reply(record: Record) -> bool:
    """Whether the agent neither spoke nor acted, ended a turn with a blank message, or left a question unanswered."""
    if record and record[-1].type == "user" and record[-1].text.rstrip().endswith(("?", "\uff1f")):
        return True
    acted = ends_blank = False
    for step in record:
        if step.type == "user" and ends_blank:
            return True
        if step.type in ("message", "tool_call") and not ran_by_jurat(step):
            acted = True
            ends_blank = step.type == "message" and says_nothing(step.text)
    return ends_blank or not acted


def has_only_null(record: Record) -> bool:
    """Whether all that the agent put out is a value such as `None` or `[]`, apart from log lines."""
    said = (step for step in record if step.type not in ("user", "other") and not ran_by_jurat(step))
    return all(step.type == "message" and step.text.strip() in _NULLS for step in said)


def results_by_call(record: Record) -> dict[int, int]:
    """Map call index to result index.

    A result answers the latest open call with its id. Without an id, it answers the oldest open call of the tool
    that it names, or if it names none, the oldest open call without an id.
    """
    pairs: dict[int, int] = {}
    by_id: defaultdict[str | None, deque[int]] = defaultdict(deque)
    by_tool: defaultdict[str, deque[int]] = defaultdict(deque)
    for index, step in enumerate(record):
        if isinstance(step, ToolCall):
            by_id[step.call_id].append(index)
            by_tool[_bare_name(step.name)].append(index)
        elif isinstance(step, ToolResult):
            calls = by_tool[_bare_name(step.tool)] if step.tool and not step.call_id else by_id[step.call_id]
            while calls:
                call = calls.pop() if step.call_id else calls.popleft()
                if call not in pairs:
                    pairs[call] = index
                    break
    return pairs


def _bare_name(tool: str) -> str:
    return tool.rpartition("__")[2].rpartition(".")[2]
