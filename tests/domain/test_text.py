import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jurat_domain.record import ToolCall, ToolResult
from jurat_domain.secrets import MASK, MissingSecret, Secrets
from jurat_domain.text import parse_json


@given(st.lists(st.sampled_from(["\ud83d", "\ude00", "\\", "ud800", "\0", "é"])).map("".join), st.booleans())
def test_only_half_characters_are_replaced_in_json(text, escaped):
    whole = text.replace("\ud83d\ude00", "😀").replace("\ud83d", "\ufffd").replace("\ude00", "\ufffd")
    assert parse_json(json.dumps(text, ensure_ascii=escaped)) == whole


@pytest.mark.parametrize("source", ["", "NaN", "{} and more", "[" * 10_000], ids=range(4))
def test_anything_but_json_is_a_value_error(source):
    with pytest.raises(ValueError, match="line 1"):
        parse_json(source)


@given(st.text('é" /\\+', min_size=2, max_size=8).map("<{}>".format))
def test_a_secret_is_masked_in_its_usual_spellings(secret):
    in_json = [json.dumps(secret, ensure_ascii=escaped)[1:-1] for escaped in (True, False)]
    for spelling in (secret, quote(secret, safe=""), quote_plus(secret), *in_json):
        assert Secrets({"JURAT_SECRET_A": secret}).mask(f"a {spelling} b") == f"a {MASK} b"


def test_a_secret_is_masked_anywhere_in_a_record():
    def record(text, number):
        return [ToolCall(name=text, arguments={text: [number, 5, True]}), ToolResult(text=text)]

    assert Secrets({"JURAT_SECRET_PIN": "90210"}).mask_record(record("90210", 90210)) == record(MASK, MASK)


def test_credentials_of_the_environment_are_masked_but_placeholders_are_not():
    secrets = Secrets({"A_KEY": "k" * 12, "B_KEY": "x", "URL": f"postgres://me:{'p' * 12}@db/a"})
    assert secrets.mask(f"{'k' * 12} x {'p' * 12}") == f"{MASK} x {MASK}"


def test_only_named_secrets_are_filled_in():
    secrets = Secrets({"JURAT_SECRET_A": r"\1${secret:B}", "B": "other"})
    assert secrets.fill("=${secret:A}") == r"=\1${secret:B}"
    with pytest.raises(MissingSecret, match="JURAT_SECRET_B"):
        secrets.fill("${secret:B}")
