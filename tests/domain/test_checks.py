import pytest
from pydantic import ValidationError

from jurat_domain.checks import base
from jurat_domain.evaluation import Evaluation
from jurat_domain.record import Said, ToolCall, ToolResult

CALLS = [
    ToolCall(name="find", server="shop", call_id="1", arguments={"n": 1, "who": {"id": 7, "vip": True}}),
    ToolCall(name="pay", call_id="2"),
    ToolResult(call_id="2", text="declined", is_error=True),
    ToolResult(call_id="1", text="found"),
    ToolCall(name="find", call_id="1", arguments={"n": 2}),
]
NUMBER = {"json_schema": {"type": "object", "properties": {"n": {"type": "integer"}}}}


def passes(check, record):
    return Evaluation(id="e", check=check).check.examine(record).passed


@pytest.mark.parametrize(
    ("check", "good", "bad"),
    [
        ({"contains": "a.c"}, "an a.c", "abc A.C"),
        ({"contains": "É.", "ignore_case": True}, "café.", "cafés"),
        ({"not_contains": "early", "within": "final"}, "late", "too early"),
        ({"equals": "Yes"}, " Yes\n", "yes"),
        ({"equals": "Straße", "ignore_case": True}, "STRASSE", "Straße 1"),
        ({"matches": r"\d{3}"}, "no. 123", "no. 12"),
        (NUMBER, '{"n": 1}', '{"n": "1"}'),
        (NUMBER, '```json\r\n{"n": 1}\r\n```', 'Here: {"n": 1}'),
        ({"json_schema": {"items": {"$ref": "#/$defs/n"}, "$defs": {"n": {"type": "null"}}}}, "[null]", "[1]"),
        ({"json_schema": {"pattern": "^a"}}, '"ab"', '"ba"'),
    ],
)
def test_message_checks_read_the_final_message_alone(check, good, bad):
    def record(earlier, final):
        return [Said(type="message", text=earlier), Said(type="message", text=final), ToolResult(text=earlier)]

    assert passes(check, record(bad, good))
    assert not passes(check, record(good, bad))


@pytest.mark.parametrize(
    ("check", "passed"),
    [
        ({"tool_called": "shop.find", "times": 1}, True),
        ({"tool_called": "find", "times": 1}, False),
        ({"tool_called": "find", "times": 1, "without_error": True}, True),
        ({"tool_called": "pay", "without_error": True}, False),
        ({"tool_called": "find", "arguments": {"who": {"id": 7}}}, True),
        ({"tool_called": "find", "arguments": {"n": True}}, False),
        ({"tool_not_called": "pay"}, False),
        ({"tool_not_called": "find", "arguments": {"n": 3}}, True),
        ({"called_before": ["find", "pay"]}, False),
        ({"called_before": ["pay", "find"]}, False),
        ({"called_before": ["find", "ship"]}, False),
    ],
)
def test_tool_checks_count_matching_calls(check, passed):
    assert passes(check, CALLS) is passed


def test_tool_names_are_trimmed():
    assert not passes({"tool_not_called": "pay \r\n"}, CALLS)
    assert passes({"tool_called": " pay"}, CALLS)
    assert passes({"called_before": ["find\n", "pay\xa0"]}, CALLS[:2])


def test_a_stored_blank_tool_name_can_be_read_again():
    stored = Evaluation(id="e", check={"tool_called": " "})
    assert Evaluation.model_validate_json(stored.model_dump_json()) == stored


def test_arguments_match_however_their_accents_are_encoded():
    record = [ToolCall(name="book", arguments={"at": ["cafe\u0301"], "size": "m²"})]
    assert not passes({"tool_not_called": "book", "arguments": {"at": ["café"]}}, record)
    assert not passes({"tool_called": "book", "arguments": {"at": ["cafe"]}}, record)
    assert not passes({"tool_called": "book", "arguments": {"size": "m2"}}, record)


def test_a_runaway_pattern_is_stopped(monkeypatch):
    monkeypatch.setattr(base, "PATTERN_SECONDS", 0.05)
    with pytest.raises(TimeoutError):
        passes({"matches": "(a|aa)+$"}, [Said(type="message", text="a" * 80 + "!")])


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        ({"contains": "a", "equals": "a"}, "exactly one of"),
        ({"matches": "("}, "not a regular expression"),
        ({"json_schema": {"type": "text"}}, "not a JSON Schema"),
        ({"json_schema": {"items": {"$ref": "#/$defs/gone"}}}, "names no part of this schema"),
    ],
)
def test_a_check_that_cannot_work_is_refused(check, cause):
    with pytest.raises(ValidationError, match=cause):
        Evaluation(id="e", check=check)
