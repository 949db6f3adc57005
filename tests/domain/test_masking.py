"""What is masked, and that masking changes no result."""

import json
import os
from base64 import b64encode
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from jurat_domain.evaluation import Evaluation
from jurat_domain.examining import examine
from jurat_domain.masking import examine_stored, examine_unmasked
from jurat_domain.program import Program
from jurat_domain.record import Said, ToolCall, ToolResult, quotable
from jurat_domain.secret_values import secrets_in_env_file
from jurat_domain.secrets import MASK, MissingSecret, Secrets
from jurat_formats.env_secrets import env_secrets

KEY = "sk-" + "aB3d" * 10
LONG = "hunter2-secret"
SECRETS = Secrets({"JURAT_SECRET_USER": "admin", "JURAT_SECRET_PIN": "90210", "JURAT_SECRET_SHOP": LONG})


def check(**fields):
    return Evaluation(id="e", check=fields).check


def says(text):
    return Said(type="message", text=text)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("grant_admin administrator 902101", "grant_admin administrator 902101"),
        ("admin:90210@db", f"{MASK}:{MASK}@db"),
        ("a\\nadmin %3Aadmin%40 是admin", f"a\\n{MASK} %3A{MASK}%40 是{MASK}"),
        (f"x{LONG}x", f"x{MASK}x"),
        (f"Bearer {KEY}.", f"Bearer {MASK}."),
    ],
)
def test_a_short_secret_is_masked_as_a_whole_word_and_a_long_one_anywhere(text, masked):
    assert SECRETS.mask(text) == masked


def test_overlapping_secrets_leave_no_part():
    assert SECRETS.including(["secret-of-mine"]).mask(f"{LONG}-of-mine!") == f"{MASK}!"


def test_a_plain_word_is_masked_only_for_an_agent_that_was_given_it():
    secrets = Secrets({"JURAT_SECRET_A": "admin", "JURAT_SECRET_B": "Production", "JURAT_SECRET_C": "SAVE90"})
    masking = secrets.given_to(Program(env={"A": "${secret:A}"}), None)
    assert masking.mask("admin Production SAVE90") == f"{MASK} Production {MASK}"


@given(st.integers(0, 80))
def test_the_tail_of_a_text_never_starts_inside_a_secret(length):
    tail = SECRETS.tail(f".... {LONG} .. {KEY} ..", length)
    assert set(SECRETS.mask(tail).replace(MASK, "")) <= {".", " "}
    assert len(tail) >= min(length, 69)


@pytest.mark.parametrize(
    "line",
    [
        "DEBUG=true",
        "PORT=8080",
        "MODEL=gpt-4o",
        "JUDGE_MODEL=claude-sonnet-4-5-20250929",
        "COMPANY=Acme Corporation",
        "STAGE=development",
        "MAX_TOKENS=4096",
        "AUTH_ENABLED=false",
        "SORT_KEY=name",
        "TOKEN_BUDGET=4096",
        "PASS_RATE=0.75",
        "COUPON=SAVE90",
        "SUPPORT=help@example.com",
        "HOTLINE=+1-555-010-0199",
        "SHOP=https://example.com/help/returns-and-refunds",
        "DOCUMENTS=./data/documents",
        "OPENAI_API_KEY=ollama",
        "EMPTY_KEY=",
    ],
)
def test_a_plain_setting_is_no_secret(line):
    assert secrets_in_env_file(dict([line.split("=", 1)])) == set()


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("SHOP_API_KEY", "{}", "abc123"),
        ("db_pass", "{}", "correct horse battery"),
        ("API_KEY_2", "{}", "90210"),
        ("SECRET_OF_SHOP", "{}", "zq81"),
        ("AUTH_HEADER", "Bearer {}", "aB3d" * 6),
        ("SHOP", "{}", "zq81-has-no-shape"),
        ("DATABASE_URL", "postgres://shop:{}@db/shop", "pw4711"),
        ("HOOK_URL", "https://example.com/services/T01/{}", "aB3d" * 6),
        ("SEARCH", "https://example.com/?api_key={}&q=a", "zq81-zq82"),
        ("DATABASE", "Data Source=db;Password={};", "zq81!zq82"),
    ],
)
def test_any_other_value_of_an_env_file_is_a_secret(name, value, secret):
    assert secrets_in_env_file({name: value.format(secret)}) == {secret}


def test_env_files_are_read_in_and_above_a_folder_and_again_after_an_edit(tmp_path):
    (folder := tmp_path / "agent").mkdir()
    (folder / ".env").mkdir()
    os.mkfifo(folder / ".env.pipe")
    (folder / ".env.example").write_text("A_KEY=placeholder")
    (folder / ".env.local").write_bytes(b"# caf\xe9\nexport A_KEY='first one' # mine")
    (tmp_path / ".env").write_text("\ufeffB_KEY=above")
    assert env_secrets([str(folder), str(folder / "gone")]) - env_secrets() == {"first one", "above"}

    (folder / ".env.local").write_text("A_KEY=second")
    assert env_secrets([str(folder)]) - env_secrets() == {"first one", "second", "above"}


WORDS = st.sampled_from(["admin", "90210", LONG, KEY, "refund"])
TEXTS = st.lists(WORDS | st.sampled_from([" ", "_", '"']), min_size=1, max_size=5).map("".join)
ARGUMENTS = st.dictionaries(st.sampled_from(["command", "admin"]), TEXTS | st.just(90210))
STEPS = st.one_of(
    TEXTS.map(says),
    st.builds(Said, type=st.just("document"), text=TEXTS),
    st.builds(ToolCall, name=WORDS, arguments=ARGUMENTS),
    st.builds(ToolResult, text=TEXTS | st.just("exit code: 1")),
)
RECORDS = st.lists(STEPS, max_size=5)
CHECKS = [
    check(**fields)
    for word in ("admin", "90210", LONG, "sk-", "ask", "refund")
    for fields in (
        *({kind: word} for kind in ("contains", "not_contains", "equals", "matches", "command_succeeded")),
        *({kind: word} for kind in ("tool_called", "tool_not_called")),
        *({kind: "refund", "arguments": {"command": word}} for kind in ("tool_called", "tool_not_called")),
        {"called_before": [word, "refund"]},
        *({kind: [word, "_"]} for kind in ("contains_any", "contains_all", "retrieved")),
        {"json_path": "$", "value": word},
    )
] + [check(json_schema={"type": "integer"}), check(number=90210)]


def found_before_masking(check, record):
    masked = SECRETS.mask_record(record)
    return examine_stored(check, masked, examine_unmasked([check], record, masked, SECRETS))


@given(RECORDS)
def test_findings_are_those_of_the_unmasked_record_and_cite_the_masked_one(record):
    masked = SECRETS.mask_record(record)
    masking = examine_unmasked(CHECKS, record, masked, SECRETS)

    for each in CHECKS:
        finding = examine_stored(each, masked, masking)
        assert finding.outcome == examine(each, record).outcome
        assert all(e.quote == quotable(masked[e.step])[e.start : e.end] for e in finding.evidence)
    assert LONG not in masking.model_dump_json()


@given(RECORDS)
@example([ToolCall(name="refund", arguments={"command": "admin"})])
def test_a_check_on_the_masked_record_has_the_right_result_or_none(record):
    masked = SECRETS.mask_record(record)
    for each in CHECKS:
        allowed = {examine(each, record).outcome} | ({"error"} if masked != record else set())
        assert examine_stored(each, masked, None).outcome in allowed, each


@pytest.mark.parametrize(
    "fields", [{"contains": "Done"}, {"equals": "Done."}, {"tool_not_called": "grant"}, {"tool_called": "login"}]
)
def test_a_mask_that_a_check_does_not_read_leaves_it_decided(fields):
    record = [ToolCall(name="login", arguments={"password": MASK}), ToolResult(text=MASK), says("Done.")]
    assert examine_stored(check(**fields), record, None).outcome == "passed"


@pytest.mark.parametrize(("wanted", "cited"), [("product", "product"), ("sk-", MASK), ("secret is", f"{MASK} is")])
def test_evidence_is_the_same_passage_after_masking(wanted, cited):
    record, contains = [says(f"{KEY} and {LONG} is our product, admin")], check(contains=wanted)
    finding = found_before_masking(contains, record)
    assert [evidence.quote for evidence in finding.evidence] == [cited]


@pytest.mark.parametrize("padding", range(270, 305, 5))
def test_a_reasoning_that_is_cut_holds_no_part_of_a_secret(padding):
    record, schema = [says(json.dumps("x" * padding + LONG))], check(json_schema={"type": "integer"})
    finding = found_before_masking(schema, record)
    assert (finding.outcome, "hun" in finding.model_dump_json()) == ("failed", False)


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("DATABASE_URL", "postgres://app:p%40ssW0rd9@db/x", "p@ssW0rd9"),
        ("AUTH_HEADER", "Bearer tk9Rr4Ee7Ww2Qq5Yy8", "tk9Rr4Ee7Ww2Qq5Yy8"),
        ("API_KEYS", "k1Aa2Bb3Cc4Dd5Ee,k2Ff6Gg7Hh8Ii9Jj", "k2Ff6Gg7Hh8Ii9Jj"),
    ],
)
def test_a_credential_is_masked_as_a_program_takes_it_out_of_its_variable(name, value, secret):
    assert SECRETS.including(secrets_in_env_file({name: value})).mask(f"a {secret} b") == f"a {MASK} b"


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


@pytest.mark.parametrize("user", ["", "a:", "ab:", "abc:"])
def test_a_secret_is_masked_in_base64(user):
    encoded = b64encode(f"{user}{LONG}".encode()).decode()
    masked = SECRETS.mask(f"Basic {encoded}")
    assert MASK in masked and len(masked.removeprefix("Basic ").replace(MASK, "")) <= len(user) * 4 // 3 + 4
