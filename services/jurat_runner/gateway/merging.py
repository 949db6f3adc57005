"""Joins what the gateway observed in a turn with what the program printed, losing and doubling nothing."""

import shlex
from collections import defaultdict, deque
from contextlib import suppress

from jurat_domain.record import Record, Said, Step, ToolCall, ToolResult, quotable, results_by_call
from jurat_domain.shell.lines import lines_of
from jurat_runner.gateway.observing import signature, squeezed


def merged_turn(observed: Record, printed: Record, is_coder: bool) -> Record:
    """Keep the observed order, and end with the printed answer. `is_coder` allows for its own names of tools."""
    places = _places(observed, printed, is_coder)
    answer = _answer_position(printed)
    shown = squeezed("".join(step.text for step in printed if step.type in ("message", "other", "reasoning")))
    spoken = squeezed("".join(step.text for step in printed if step.type == "message"))
    groups = [_unprinted(observed, position, shown, spoken) for position in range(len(observed))]
    opening: Record = []
    reached = -1
    for position, step in enumerate(printed[:answer]):
        if (place := places.get(position)) is not None:
            groups[place][: len(_unprinted(observed, place, shown, spoken))] = [_joined(observed[place], step)]
            reached = max(reached, place)
        else:
            only_printed = step.model_copy(update={"unobserved": True}) if isinstance(step, ToolCall) else step
            (groups[reached] if reached >= 0 else opening).append(only_printed)
    steps = [*opening, *(step for group in groups for step in group), *printed[answer:]]
    return _ending_in_printed_words(steps, printed)


def _answer_position(printed: Record) -> int:
    """Find the last message if no tool step follows it, or else the end."""
    for position in reversed(range(len(printed))):
        if printed[position].type == "message":
            return position
        if not isinstance(printed[position], Said):
            break
    return len(printed)


def _unprinted(observed: Record, position: int, shown: str, spoken: str) -> Record:
    """Give an observed step as it stands if the program did not print it as a step of its own."""
    step = observed[position]
    if not isinstance(step, Said):
        return [step]
    if squeezed(step.text) in (shown if step.type == "reasoning" else spoken):
        return []
    announces_call = any(later.type == "tool_call" for later in observed[position + 1 : position + 2])
    # A title, a draft or a sub-agent's report is no word to the user, but checks for what is forbidden must read it.
    return [Said(type="other", text=step.text)] if step.type == "message" and not announces_call else [step]


def _ending_in_printed_words(steps: Record, printed: Record) -> Record:
    """Make sure that no message which the program did not print can be taken for its answer."""
    own = {id(step) for step in printed if step.type == "message" and step.text.strip()}
    for position in reversed(range(len(steps))):
        step = steps[position]
        if id(step) in own:
            break
        if step.type == "message" and step.text.strip():
            steps[position] = Said(type="other", text=step.text)
    return steps


def _places(observed: Record, printed: Record, is_coder: bool) -> dict[int, int]:
    """Map the position of each printed step to that of the same step among the observed."""
    places: dict[int, int] = {}
    free = dict(enumerate(observed))
    for key_of in (_exact_key, _key_without_id, *((_id_key, _codex_key) if is_coder else ())):
        candidates: defaultdict[object, deque[int]] = defaultdict(deque)
        for place, step in free.items():
            if key := key_of(step):
                candidates[key].append(place)
        for position, step in enumerate(printed):
            if position not in places and (equal := candidates.get(key_of(step))):
                places[position] = equal.popleft()
                del free[places[position]]
    observed_results = results_by_call(observed)
    for call, result in results_by_call(printed).items():
        if call in places and places[call] in observed_results:
            places[result] = observed_results[places[call]]
        elif call in places:
            printed[result] = printed[result].model_copy(update={"call_id": getattr(observed[places[call]], "call_id")})  # noqa: B009
    return places


def _exact_key(step: Step) -> object:
    if isinstance(step, ToolCall):
        return step.call_id, signature(step)
    return squeezed(step.text) if step.type in ("message", "reasoning") else None


def _key_without_id(step: Step) -> object:
    return signature(step) if isinstance(step, ToolCall) else None


def _id_key(step: Step) -> object:
    return step.call_id if isinstance(step, ToolCall) else None


def _codex_key(step: Step) -> object:
    """Codex prints calls with ids, names and arguments of its own. Tell them by their command, or by their kind."""
    if not isinstance(step, ToolCall):
        return None
    lines = lines_of(step)
    if step.name in ("file_change", "apply_patch") or (lines and lines[0].startswith("apply_patch")):
        return "file_change"
    for line in lines:
        with suppress(ValueError):
            words = shlex.split(line)
            return ("command", line if words[1:-1] not in (["-c"], ["-lc"]) else words[-1])
    return step.full_name


def _joined(observed: Step, printed: Step) -> Step:
    if isinstance(observed, ToolCall) and isinstance(printed, ToolCall):
        if quotable(observed) == quotable(printed):
            return observed
        both = isinstance(observed.arguments, dict) and isinstance(printed.arguments, dict)
        arguments = {**observed.arguments, **printed.arguments} if both else observed.arguments  # type: ignore[dict-item]
        other_name = printed.name if printed.name != observed.name else None
        return observed.model_copy(update={"arguments": arguments, "reported_as": other_name})
    if isinstance(observed, ToolResult) and isinstance(printed, ToolResult):
        exit_code = printed.exit_code if observed.exit_code is None else observed.exit_code
        update = {"text": _joined_text(observed, printed), "exit_code": exit_code}
        return observed.model_copy(update=update | {"is_error": observed.is_error or printed.is_error})
    return printed


def _joined_text(observed: ToolResult, printed: ToolResult) -> str:
    output = printed.text.removesuffix(f"Exit code: {printed.exit_code}")
    if squeezed(output) in squeezed(observed.text):
        return observed.text
    return printed.text if squeezed(observed.text) in squeezed(output) else f"{observed.text}\n{printed.text}"
