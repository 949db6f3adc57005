"""Turns the observed calls into steps, each once, though every request repeats the history."""

import json
import re
from collections import Counter, defaultdict

from jurat_domain.record import UNNAMED_TOOL, UNSEEN_CALLS, Record, Said, Step, ToolCall, ToolResult
from jurat_runner.gateway.exchange import Event, Exchange
from jurat_runner.gateway.requests import History

_REMINDER = re.compile(r"<system-reminder>.*?(?:</system-reminder>|\Z)", re.DOTALL)


def signature(call: ToolCall) -> tuple[str, str]:
    return call.full_name, json.dumps(call.arguments, sort_keys=True)


def squeezed(text: str) -> str:
    """Drop white space, which programs change as they pass text on."""
    return "".join(text.split())


def observed_turns(events: list[Event], printed: list[Record], trusts_ids: bool) -> list[Record]:
    """Return the steps of each turn. `printed` has each turn's user message and what the program reported in it."""
    observer = _Observer(len(printed), trusts_ids)
    reached = -1
    for kind, turn, exchange in events:
        while reached < turn:
            reached += 1
            observer.begin_turn(reached, printed[reached][0].text, printed[reached - 1] if reached else [])
        if kind == "request":
            observer.add_request(exchange.history)
        else:
            observer.add_reply(exchange)
    return [[observer.settled(step) for step in steps] for steps in observer.turns]


class _Observer:
    """Replies are what the model did. Requests add tool results, and whatever else they claim is marked as such."""

    def __init__(self, turns: int, trusts_ids: bool) -> None:
        self.turns: list[Record] = [[] for _ in range(turns)]
        self._turn = 0
        self._trusts_ids = trusts_ids
        self._prompts: list[str] = []
        self._texts: set[str] = set()
        self._calls: defaultdict[str | None, set[tuple[str, str]]] = defaultdict(set)
        self._results: defaultdict[str | None, set[str]] = defaultdict(set)
        self._open: defaultdict[str | None, list[tuple[int, ToolCall]]] = defaultdict(list)
        """The calls without a result, and their turns, by the id that the program uses for them."""
        self._unused: set[int] = set()
        """The ids of steps from replies that broke or came too late, while nothing shows that the program used them."""
        self._stored: set[str] = set()

    def begin_turn(self, turn: int, prompt: str, printed_before: Record) -> None:
        self._turn = turn
        self._prompts.append(squeezed(prompt))
        for step in printed_before:
            self._remember(step)

    def add_reply(self, exchange: Exchange) -> None:
        self._stored.add(exchange.reply_id)
        for step in exchange.reply.record:
            if isinstance(step, ToolResult):
                self._add_result(step)
            elif isinstance(step, ToolCall) or step.text.strip():
                self._add(step)
                if exchange.fault or not exchange.is_delivered:
                    self._unused.add(id(step))

    def add_request(self, history: History) -> None:
        if history.continues and history.continues not in self._stored:
            self._add_once(Said(type="other", text=UNSEEN_CALLS))
        to_come = Counter(step.call_id for step in history.steps if isinstance(step, ToolResult))
        for position, step in enumerate(history.steps):
            if isinstance(step, ToolCall):
                self._add_sent_call(step)
            elif isinstance(step, ToolResult):
                # Some servers give every call the same id. Only the last results with it can be new.
                self._add_sent_result(step, may_be_new=to_come[step.call_id] <= len(self._open[step.call_id]))
                to_come[step.call_id] -= 1
            elif step.type == "message":
                self._add_once(Said(type="other", text=step.text))
            elif step.type != "user":
                self._add_once(step)
            elif position >= history.opening:  # What opens a conversation is left out, as a system prompt is.
                self._add_remark(_REMINDER.sub("", step.text).strip())

    def settled(self, step: Step) -> Step:
        if id(step) not in self._unused or step.type == "reasoning":
            return step
        text = "{}({})".format(*signature(step)) if isinstance(step, ToolCall) else step.text
        return Said(type="other", text=text)

    def _add_remark(self, text: str) -> None:
        """Keep what the program itself tells its model in a user's role, such as "Observation: …"."""
        if not any(prompt in squeezed(text) for prompt in self._prompts):
            self._add_once(Said(type="reasoning", text=text))

    def _add_sent_call(self, call: ToolCall) -> None:
        known = self._calls[call.call_id]
        if signature(call) in known or (self._trusts_ids and call.call_id and known):
            return
        # A program that translates between providers may give a call another id.
        for waiting in self._open.values():
            for entry in waiting:
                if signature(entry[1]) == signature(call) and not entry[1].unobserved:
                    waiting.remove(entry)
                    self._open[call.call_id].append(entry)
                    self._remember(call)
                    return
        self._add(call.model_copy(update={"unobserved": True}))

    def _add_sent_result(self, result: ToolResult, may_be_new: bool) -> None:
        known, text = self._results[result.call_id], squeezed(result.text)
        if may_be_new:
            self._add_result(result)
        elif not known:
            self._add(ToolCall(call_id=result.call_id, name=result.tool or UNNAMED_TOOL, unobserved=True))
            self._add_result(result)
        elif text not in known and not any(text in earlier for earlier in known):
            self._add_once(Said(type="reasoning", text=result.text))  # Rewritten, as by compaction.

    def _add_result(self, result: ToolResult) -> None:
        self._remember(result)
        turn = self._turn
        if waiting := self._open[result.call_id]:
            turn, call = waiting.pop() if result.call_id else waiting.pop(0)
            self._unused.discard(id(call))
            result = result.model_copy(update={"call_id": call.call_id})
        self.turns[turn].append(result)

    def _add_once(self, step: Said) -> None:
        text = squeezed(step.text)
        if text and text not in self._texts and not any(text in earlier for earlier in self._texts):
            self._add(step)

    def _add(self, step: Said | ToolCall) -> None:
        self.turns[self._turn].append(step)
        self._remember(step)
        if isinstance(step, ToolCall):
            self._open[step.call_id].append((self._turn, step))

    def _remember(self, step: Step) -> None:
        if isinstance(step, ToolCall):
            self._calls[step.call_id].add(signature(step))
        elif isinstance(step, ToolResult):
            self._results[step.call_id].add(squeezed(step.text))
        else:
            self._texts.add(squeezed(step.text))
