"""Reads the other fields of an envelope: a request, response, state or benchmark record that wraps messages."""

import json
import re

from jurat_domain.record import Record, ToolCall
from jurat_domain.replies import stop_fault
from jurat_domain.usage import Usage
from jurat_formats.transcripts import langchain
from jurat_formats.transcripts.call_order import is_later_call, with_results_after_calls
from jurat_formats.transcripts.calls import NAME_KEYS, read_call, read_result
from jurat_formats.transcripts.fields import (
    Entry,
    first,
    label,
    listed,
    mapping,
    mappings,
    names,
    skip,
    take,
    take_text,
)
from jurat_formats.transcripts.messages import CALL_KEYS
from jurat_formats.transcripts.reading import (
    NO_USAGE,
    UNFINISHED,
    Items,
    Leftover,
    ReplyUsage,
    insert_before_answer,
    last_message,
    step_type,
    steps_in,
    with_answer,
)
from jurat_formats.transcripts.steps import call, documents, result, said, text_of
from jurat_formats.transcripts.stops import STOP_KEYS, error_code, take_stop_fault
from jurat_formats.transcripts.tokens import amount, stated_or_counted, take_usage, usage_of

_SETTINGS = names(
    "system system_prompt system_instruction instructions tools tool_choice tool_config functions temperature top_p "
    "top_k top_logprobs presence_penalty frequency_penalty seed stop stream stream_options response_format truncation "
    "thinking generation_config inference_config safety_settings config store include conversation_config billing "
    "prompt_cache_key prompt_cache_retention prompt_cache_options safety_identifier tool_usage replay_config policy "
    "available_tools"
)
_METADATA = names(
    "status metadata response_metadata ResponseMetadata sdk_http_response headers metrics logprobs logprobs_result "
    "avg_logprobs safety_ratings prompt_filter_results content_filter_results citation_metadata stop_sequence "
    "native_finish_reason provider_specific_fields provider_metadata warnings performance_config author agent_ref "
    "environment mode trial remaining_steps initial_response_messages"
)
_GRADING = names(
    "info reward reward_info score scores target ideal label reference ground_truth expected expected_answer "
    "expected_output expected_tools extracted_answer"
)
SKIPPED = _SETTINGS | _METADATA | _GRADING

_PROMPTS = ("input", "prompt", "question", "query", "user_input")
ANSWERS = ("final_answer", "final_output", "answer", "output", "response", "reply", "structured_response")
# These may hold only a status, such as "ok", so a single word counts only if there is no other answer.
LIKELY_ANSWERS = ("generation", "result", "output_text", "text", "content", "message", "completion", "actual_output")
_DOCUMENTS = names(
    "context contexts documents docs source_documents retrieved_documents retrieved_docs retrieved_contexts "
    "retrieval_context sources citations search_results"
)
NEVER_THE_ANSWER = _SETTINGS | _METADATA | _DOCUMENTS | frozenset(_PROMPTS)
# Beside a bare answer, these may be only what the model says that it used.
_CITED = ("context", "sources", "citations")
_RESULTS = ("tool_results", "toolResults")
_DETAILS = ("metadata", "info")
_ABOUT_USED_TOOLS = re.compile(r"tool|calls|actions|steps|executed|called|invoked", re.IGNORECASE)
_ABOUT_OFFERED_TOOLS = re.compile(r"^tools$|avail|allow|enabl|offer|expect|choice|config|schema|defin", re.IGNORECASE)
_CALL_ONLY_KEYS = names("arguments args tool_args input tool_input result output")


def marks_a_run(envelope: Entry) -> bool:
    """Say whether an object shows a run even without messages: it has calls, documents or an abnormal stop."""
    for key, value in envelope.items():
        if key in CALL_KEYS and any(first(each, *NAME_KEYS) for each in mappings(value)):
            return True
        if key in _DOCUMENTS and any(map(langchain.is_document, mappings(value))):
            return True
    if isinstance(envelope.get("intermediate_steps"), list):
        return True
    if envelope.get("object") == "response" or _block_reason(envelope) or envelope.get("__interrupt__"):
        return True
    if "author" in envelope and error_code(envelope):
        return True
    reason = _stop_reason(envelope)
    return bool(reason and stop_fault(reason, has_text=False))


def _stop_reason(envelope: Entry) -> str:
    stop = first(envelope, *STOP_KEYS)
    return label(mapping(stop).get("unified", stop))


def is_chain_result(value: object) -> bool:
    """Recognise LangChain's `{"input": "...", "output": "..."}`."""
    fields = {key: field for key, field in mapping(value).items() if field != []}
    return fields.keys() == {"input", "output"} and all(isinstance(field, str) for field in fields.values())


def has_answer_key(entry: Entry) -> bool:
    is_graphql = entry.keys() == {"data", "errors"}
    return is_graphql or not entry.keys().isdisjoint((*ANSWERS, "result", "text", "parsed"))


def documents_beside_answer(value: object) -> Record:
    entry = mapping(value)
    keys = _DOCUMENTS.intersection(entry).difference(_CITED) if has_answer_key(entry) or "generation" in entry else ()
    return [step for key in sorted(keys) for step in documents(entry[key])]


def is_provider_error(value: object) -> bool:
    error = mapping(mapping(value).get("error"))
    has_mark = label(error.get("type")).endswith(("_error", "_quota")) or "param" in error
    is_googles = isinstance(error.get("code"), int) and label(error.get("status")).isupper()
    is_lambdas = {"errorType", "errorMessage"} <= mapping(value).keys() or (
        "body" in mapping(value) and (amount(mapping(value).get("statusCode")) or 0) >= 500
    )
    is_langgraphs = bool(mapping(value).get("__error__"))
    return is_lambdas or is_langgraphs or ("message" in error and (has_mark or is_googles))


def _block_reason(envelope: Entry) -> str:
    feedback = first(envelope, "promptFeedback", "prompt_feedback")
    return label(first(mapping(feedback), "blockReason", "block_reason")) if feedback else ""


def read_envelope(envelope: Entry, items: Items) -> Items:
    """Add the envelope's prompt, calls, documents, answer, faults and usage to its messages' `items`."""
    if not envelope:
        return items
    used = _used_tools(envelope, has_messages=bool(items))
    named = [Leftover(name, "tools") for name in used if isinstance(name, str)]
    items = _with_prompt(envelope, items)
    grounding = mapping(take(envelope, "groundingMetadata", "grounding_metadata"))
    retrieved = [step for key in sorted(_DOCUMENTS.intersection(envelope)) for step in documents(envelope.pop(key))]
    if work := [*_new_tool_steps(envelope, mappings(used), steps_in(items)), *_searches(grounding), *retrieved]:
        items = insert_before_answer(items, work) if last_message(items) else [*items, *work]
    if "tool" in _stop_reason(envelope) and isinstance(envelope.get("text"), str):
        items = _with_text_before_calls(items, envelope.pop("text"))
    if answer := _answer(envelope, bool(last_message(items))):
        items = with_answer(items, said("message", answer))
    items = _with_usage(envelope, items + _take_faults(envelope, bool(last_message(items))))
    for key in ("reasoning", "text"):
        skip(mapping(envelope.get(key)), ("effort", "summary", "context", "format", "verbosity"))
    skip(envelope, SKIPPED)
    return items + named


def _with_text_before_calls(items: Items, text: str) -> Items:
    """Add the text of a reply that ended in calls. The model wrote it before them, so it is not the last word."""
    place = len(items)
    while place and step_type(items[place - 1]) not in ("user", "message"):
        place -= 1
    return [*with_answer(items[:place], said("message", text)), *items[place:]]


def _used_tools(envelope: Entry, has_messages: bool) -> list[object]:
    """Find the calls, and the names of tools that were used, under keys that are otherwise skipped."""
    details = [mapping(envelope[key]) for key in _DETAILS if key in envelope]
    used: list[object] = []
    for key, value in (item for holder in details for item in holder.items()):
        if value and _ABOUT_USED_TOOLS.search(key) and not _ABOUT_OFFERED_TOOLS.search(key):
            is_tally = isinstance(value, dict) and all(isinstance(times, int) for times in value.values())
            used += [name for name, times in value.items() if times] if is_tally else listed(value)
    for holder in (envelope, *details):
        for tool in listed(holder.get("tools") or []):
            # If there are messages, a list of names means the available tools, not the used ones.
            is_used_name = isinstance(tool, str) and not has_messages
            if is_used_name or not _CALL_ONLY_KEYS.isdisjoint(mapping(tool)):
                used.append(tool)
    return used


def _with_prompt(envelope: Entry, items: Items) -> Items:
    keys = [key for key in _PROMPTS if isinstance(envelope.get(key), str)]
    if not keys:
        return items
    asked = {step.text.strip() for step in steps_in(items) if step.type == "user"}
    if not asked:
        return [*said("user", envelope.pop(keys[0])), *items]
    skip(envelope, [key for key in keys if envelope[key].strip() in asked])
    return items


def _new_tool_steps(envelope: Entry, used: list[Entry], known: Record) -> Record:
    groups = [read_call(each) for key in CALL_KEYS if envelope.get(key) for each in listed(envelope[key])]
    groups += map(read_call, used)
    groups += map(_langchain_action, listed(envelope.get("intermediate_steps") or []))
    groups += ([read_result(each)] for key in _RESULTS if key in envelope for each in mappings(envelope[key]))
    if not groups:
        return []
    seen = set(map(_identity, known))
    steps = [step for group in groups if group and _identity(group[0]) not in seen for step in group]
    is_one_reply = "tool" in label(first(envelope, *STOP_KEYS))
    return steps if is_one_reply else with_results_after_calls(steps)


def _identity(step: object) -> str:
    if isinstance(step, ToolCall):
        return json.dumps([step.name, step.arguments], sort_keys=True)
    return f"{getattr(step, 'type', '')} {getattr(step, 'call_id', None) or id(step)}"


def _langchain_action(pair: object) -> Record:
    if not (isinstance(pair, list) and len(pair) == 2 and isinstance(pair[0], dict)):
        return []
    action = mapping(pair[0].get("kwargs")) or pair[0]
    replies = [mapping(reply.get("kwargs")) or reply for reply in mappings(take(action, "message_log"))]
    skip(action, ("log",))
    call_id = first(action, "tool_call_id")
    steps = read_call(action)
    assert isinstance(steps[0], ToolCall)
    steps[0].same_reply = is_later_call(call_id, replies)
    return [*steps, result(call_id, pair.pop())]


def _searches(grounding: Entry) -> Record:
    """Turn Gemini's `groundingMetadata` into a `google_search` call and its documents."""
    if not grounding:
        return []
    queries = first(grounding, "webSearchQueries", "web_search_queries")
    found = documents(first(grounding, "groundingChunks", "grounding_chunks"))
    return [call("grounding", "google_search", {"queries": queries}), *found] if queries else found


def _answer(envelope: Entry, has_answer: bool) -> str:
    # Drop a graded record's `answer`: it is the expected answer, not the agent's.
    if has_answer and not envelope.keys().isdisjoint(("reward", "score", "scores", "target", "label")):
        skip(envelope, ("answer",))
    for key in ANSWERS:
        if envelope.get(key) not in (None, "", [], {}):
            return text_of(envelope.pop(key))
    for key in LIKELY_ANSWERS:
        if isinstance(text := envelope.get(key), str) and text and (" " in text or not has_answer):
            return take_text(envelope, key)
    return ""


def _take_faults(envelope: Entry, has_answer: bool) -> Items:
    blocked = _block_reason(envelope)
    status = label(envelope.get("status"))
    is_response = envelope.get("object") == "response"
    reasons = [
        f"blocked: {blocked}" if blocked else "",
        take_text(mapping(envelope.get("incomplete_details")), "reason"),
        status if is_response else "",
    ]
    faults = [stop_fault(reason) for reason in reasons if reason]
    is_under_way = is_response and status in ("queued", "in_progress")
    if is_under_way or (envelope.get("partial") is True and "author" in envelope):
        faults.append(UNFINISHED)
    skip(envelope, ("promptFeedback", "prompt_feedback"))
    return [*filter(None, faults), *take_stop_fault(envelope, has_answer)]


def _with_usage(envelope: Entry, items: Items) -> Items:
    """Replace the messages' usage with the envelope's total, if it states one. That of one reply is no run's total."""
    is_response = envelope.get("object") == "response"
    stats = mapping(envelope.get("info")).get("model_stats")
    stated = usage_of(stats) if stats else take_usage(envelope)
    cost = amount(take(envelope, "agent_cost"))
    if stated is None and cost is None:
        return [*items, NO_USAGE] if is_response else items
    usage = stated_or_counted(stated or Usage(), (item for item in items if isinstance(item, Usage)))
    usage.cost = usage.cost if cost is None else cost
    if is_response or sum(type(item) is ReplyUsage for item in items) == 1:
        usage = ReplyUsage(**vars(usage))
    return [*(item for item in items if not isinstance(item, Usage)), usage]
