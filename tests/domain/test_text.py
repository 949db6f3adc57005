import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jurat_domain.text import parse_json


@given(st.lists(st.sampled_from(["\ud83d", "\ude00", "\\", "ud800", "\0", "é"])).map("".join), st.booleans())
def test_only_half_characters_are_replaced_in_json(text, escaped):
    whole = text.replace("\ud83d\ude00", "😀").replace("\ud83d", "\ufffd").replace("\ude00", "\ufffd")
    assert parse_json(json.dumps(text, ensure_ascii=escaped)) == whole


@pytest.mark.parametrize("source", ["", "NaN", "{} and more", "[" * 10_000], ids=range(4))
def test_anything_but_json_is_a_value_error(source):
    with pytest.raises(ValueError, match="line 1"):
        parse_json(source)
