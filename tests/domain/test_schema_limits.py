"""Jurat's own keywords give the library's answers, in bounded time."""

import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from jsonschema._utils import equal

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
    assert fits({"uniqueItems": True}, [one, other]) != equal(one, other)


DRAFT_7, SLOW = "http://json-schema.org/draft-07/schema#", "^(a|aa)+$"
DRAFT_2019 = "https://json-schema.org/draft/2019-09/schema"


@pytest.mark.parametrize(
    "schema",
    [
        {"$schema": DRAFT_7, "propertyNames": {"$ref": "#"}, "pattern": SLOW},
        {"propertyNames": {"$schema": DRAFT_7, "pattern": SLOW}},
        {"patternProperties": {SLOW: {}}},
        {"additionalProperties": False, "patternProperties": {SLOW: {}}},
        {"unevaluatedProperties": False, "patternProperties": {SLOW: {}}},
        {"$schema": DRAFT_2019, "unevaluatedProperties": False, "patternProperties": {SLOW: {}}},
    ],
)
def test_every_pattern_is_timed(monkeypatch, schema):
    assert fits(schema, {"aaa": 1})
    monkeypatch.setattr(base, "PATTERN_SECONDS", 0.01)
    with pytest.raises(TimeoutError):
        fits(schema, {"a" * 34 + "b": 1})
