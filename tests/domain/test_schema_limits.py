"""Jurat's own keywords give the library's answers, in bounded time."""

import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from jurat_domain.checks import base
from jurat_domain.checks.schema import FitsSchema
from jurat_domain.record import Said

VALUES = st.recursive(
    st.sampled_from([0, 1, 1.0, True, False, None, "1"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=3,
)


def fits(schema, value):
    return FitsSchema(json_schema=schema).examine([Said(type="message", text=json.dumps(value))]).passed


@given(VALUES, VALUES)
@example({"a": 1, "b": [0]}, {"b": [0], "a": 1.0})
@example([1], [True])
def test_items_are_unique_unless_the_library_finds_them_equal(one, other):
    assert fits({"uniqueItems": True}, [one, other]) != Draft202012Validator({"const": one}).is_valid(other)


DRAFT_7, SLOW = "http://json-schema.org/draft-07/schema#", "^(a|aa)+$"


@pytest.mark.parametrize(
    "schema",
    [
        {"$schema": DRAFT_7, "propertyNames": {"$ref": "#"}, "pattern": SLOW},
        {"propertyNames": {"$schema": DRAFT_7, "pattern": SLOW}},
        {"patternProperties": {SLOW: {}}},
        {"additionalProperties": False, "patternProperties": {SLOW: {}}},
    ],
)
def test_every_pattern_is_timed(monkeypatch, schema):
    assert fits(schema, {"aaa": 1})
    monkeypatch.setattr(base, "PATTERN_SECONDS", 0.01)
    with pytest.raises(TimeoutError):
        fits(schema, {"a" * 34 + "b": 1})


@pytest.mark.parametrize(("value", "passes"), [({"a": 1, "x1": 1}, True), ({"x1": "1"}, False), ({"b": 1}, False)])
def test_a_key_that_a_pattern_matches_is_not_additional(value, passes):
    schema = {"properties": {"a": {}}, "patternProperties": {"^x": {"type": "integer"}}, "additionalProperties": False}
    assert fits(schema, value) is passes


def test_patterns_that_cannot_be_timed_give_an_error():
    with pytest.raises(base.Undecidable):
        fits({"unevaluatedProperties": False, "allOf": [{"patternProperties": {SLOW: {}}}]}, {"a" * 80 + "b": 1})
