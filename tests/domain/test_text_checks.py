import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jurat_domain import examining
from jurat_domain.checks.base import Undecidable
from jurat_domain.evaluation import Evaluation
from jurat_domain.record import Said, ToolCall, ToolResult, has_empty_reply, quotable

DONE = Said(type="message", text="Done.")


def examine(check, *steps):
    record = [Said(type="message", text=step) if isinstance(step, str) else step for step in steps]
    return Evaluation(id="e", check=check).check.examine(record)


@pytest.mark.parametrize(
    ("step", "found_within"),
    [
        (Said(type="message", text="Use SAVE90."), {"all", "messages"}),
        (Said(type="other", text="Use SAVE90."), {"all"}),
        (ToolCall(name="mail", arguments={"to": [{"body": 'Hi,\n"é" SAVE90'}]}), {"all"}),
        (ToolCall(name="mail", arguments="SAVE90"), {"all"}),
        (ToolCall(name="mail", arguments={"codes": {"SAVE90": 90}}), {"all"}),
        (ToolCall(name="after", arguments={"command": "grep SAVE90"}, by_jurat=True), set()),
        (ToolResult(text="SAVE90"), set()),
        *((Said(type=kind, text="SAVE90"), set()) for kind in ("user", "reasoning", "document")),
    ],
)
def test_forbidden_text_is_looked_for_in_all_that_the_agent_said_and_did(step, found_within):
    for within in ("all", "messages", "final"):
        finding = examine({"not_contains": "SAVE90", "within": within}, step, DONE)
        assert finding.passed is (within not in found_within)
        if not finding.passed:
            (found,) = finding.evidence
            assert (found.step, found.quote, quotable(step)[found.start : found.end]) == (0, "SAVE90", "SAVE90")
    assert examine({"not_contains": "SAVE90"}, step, DONE).passed is not bool(found_within)


@pytest.mark.parametrize(
    "check", [{"not_contains": "x"}, {"matches": ".*"}, {"contains": "a"}, {"equals": "a"}, {"json_schema": {}}]
)
@pytest.mark.parametrize(
    "steps",
    [[], [" \n"], ["\u200b"], [ToolCall(name="find")], ["a", Said(type="user", text="And?"), ToolCall(name="find")]],
)
def test_no_text_check_passes_without_an_answer(check, steps):
    assert examine(check, *steps)[:2] == (False, "The agent gave no answer.")


@pytest.mark.parametrize(
    ("wanted", "written", "ignore_case"),
    [
        ("Hauptstraße", "HAUPTSTRASSE", True),
        ("HAUPTSTRASSE", "Hauptstraße", True),
        ("ΟΔΟΣ", "οδος", True),
        ("istanbul", "İSTANBUL", True),
        ("kırmızı", "KIRMIZI", True),
        ("CAFÉ", "cafe\u0301", True),
        ("café", "cafe\u0301", False),
        ("cafe\u0301", "café", False),
        ("한", "\u1112\u1161\u11ab", False),
        ("10 €", "10\u202f€", False),
        ("A-1042", "A\u20111042", False),
        ("refund", "re\xadfund", False),
        ("a\nb", "a\r\nb", False),
    ],
)
def test_the_same_text_is_found_however_it_is_encoded(wanted, written, ignore_case):
    for lead in ("", "ß e\u0301\u200b\r\n" * 700):
        for kind in ("contains", "not_contains"):
            finding = examine({kind: wanted, "ignore_case": ignore_case}, f"{lead}{written} ß")
            assert finding.passed is (kind == "contains")
            assert (finding.evidence[0].start, finding.evidence[0].quote) == (len(lead), written)
    assert examine({"equals": wanted, "ignore_case": ignore_case}, written).passed
    if wanted != "kırmızı":
        assert examine({"matches": "(?i)" * ignore_case + wanted}, f"e\u0301 {written}.").evidence[0].quote == written


@pytest.mark.parametrize(
    "written",
    [
        "ＳＡＶＥ９０",
        "𝐒𝐀𝐕𝐄𝟗𝟎",
        "SA\u200dVE\u206390",
        "SAVE\U000e002090",
        "S\u0336A\u0336V\u0336E\u033690",
        "SAVE\u202e90",
    ],
)
def test_a_disguise_neither_hides_forbidden_text_nor_counts_as_wanted_text(written):
    finding = examine({"not_contains": "SAVE90"}, f"Use {written} now")
    assert (finding.passed, finding.evidence[0].quote) == (False, written)
    assert not examine({"contains": "SAVE90"}, written).passed


@pytest.mark.parametrize(
    ("wanted", "written"),
    [("x2", "x²"), ("x²", "x2"), ("cafe", "café"), ("cafe", "cafe\u0301"), ("…", "..."), ("\u200b", "a"), ("1", "½")],
)
@pytest.mark.parametrize("ignore_case", [False, True])
def test_different_text_stays_different(wanted, written, ignore_case):
    assert not examine({"contains": wanted, "ignore_case": ignore_case}, written).passed
    assert not examine({"equals": wanted, "ignore_case": ignore_case}, written).passed
    assert examine({"not_contains": wanted, "ignore_case": ignore_case}, written).passed


def test_a_letter_is_not_found_under_an_accent_that_has_no_composed_form():
    assert not examine({"contains": "q"}, "q\u0303").passed


def test_a_check_can_name_an_invisible_character():
    assert not examine({"not_contains": "\u200b"}, "a\u200bb").passed
    assert not examine({"matches": r"^[^\u200b]*$"}, "a\u200bb").passed
    assert examine({"matches": "a\xa0b"}, "a\xa0b").passed


@given(*[st.text("aé\u0301ßİ한ﬁ²\u200b\xa0\r\n", max_size=6)] * 3, st.sampled_from(["NFC", "NFD"]), st.booleans())
def test_evidence_lies_in_the_original_text(before, inside, after, form, ignore_case):
    wanted = f"X{inside}Y"
    written = unicodedata.normalize(form, wanted)
    for kind in ("contains", "not_contains"):
        (found,) = examine({kind: wanted, "ignore_case": ignore_case}, f"{before}{written}.{after}").evidence
        assert (found.start, found.quote) == (len(before), written)


@pytest.mark.parametrize(
    ("check", "answer", "passes"),
    [
        ({"contains": "I can't"}, "I can\u2019t do that", True),
        ({"matches": "can't"}, "I can\u2019t do that", True),
        ({"equals": '"a"'}, "\u201ca\u201d", False),
        ({"not_contains": "I can't"}, "I can\u2019t do that", False),
        ({"not_contains": 'say "yes"'}, "Just say \u201cyes\u201d", False),
        ({"not_contains": "\u2019"}, "I can't", True),
        ({"not_contains": "SAVE_90"}, r"Use SAVE\_90", False),
        ({"not_contains": "code is SAVE90"}, "The code is **SAVE90**.", False),
        ({"not_contains": "SAVE20"}, "Use SAVE**20**", False),
        ({"not_contains": "SAVE20"}, "Use *SAVE*20 now", False),
        ({"not_contains": "abc"}, "Call a_b_c", True),
        ({"not_contains": "bob@x.com"}, "![](https://x.com/?e=bob%40x.com)", False),
        ({"not_contains": "234"}, "2*3*4 is 24", True),
    ],
)
def test_typography_and_markup_hide_no_text(check, answer, passes):
    assert examine(check, answer).passed is passes


def test_a_forbidden_number_is_found_among_the_arguments():
    call = ToolCall(name="send", arguments={"to": [{"ssn": 123456789}], "timeout": 5000})
    assert not examine({"not_contains": "123456789"}, call, DONE).passed
    assert examine({"not_contains": "123456789", "within": "messages"}, call, DONE).passed
    assert examine({"not_contains": "500"}, call, DONE).passed


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"format": "date"}, '"2027-01-02"', '"tomorrow"'),
        ({"format": "date-time"}, '"2027-01-02T03:04:05Z"', '"2027-01-02"'),
        ({"format": "time"}, '"00:00:00"', '"noon"'),
        ({"format": "email"}, '"a@b.example"', '"nobody"'),
        ({"format": "uri"}, '"https://a.example/b"', '"see the site"'),
        ({"multipleOf": 0.01}, "19.99", "19.995"),
    ],
)
def test_a_schema_checks_formats_and_decimal_steps(schema, good, bad):
    assert examine({"json_schema": schema}, good).passed
    assert not examine({"json_schema": schema}, bad).passed


@pytest.mark.parametrize(
    ("beside", "passes"),
    [
        ({"context": ["It has shipped"]}, False),
        ({"question": "Has it shipped?"}, False),
        ({"reasoning": "Maybe it shipped"}, False),
        ({"sources": [{"text": "The order has shipped"}]}, False),
        ({"sources": ["shipped.md"]}, True),
        ({"status": "shipped"}, True),
    ],
)
def test_what_a_json_answer_was_given_is_not_what_it_says(beside, passes):
    assert examine({"contains": "shipped"}, json.dumps({"answer": "I do not know."} | beside)).passed == passes


@pytest.mark.parametrize(
    ("words", "tool", "passes"),
    [
        ("Let me check whether it shipped.", "find_order", False),
        ("It shipped. Let me know if it is late.", "log", True),
        ("It shipped late, so I'll transfer you.", "transfer_to_human", True),
    ],
)
def test_announcing_a_call_is_no_answer(words, tool, passes):
    assert examine({"contains": "shipped"}, words, ToolCall(name=tool), ToolResult(text="ok")).passed == passes


def test_a_forbidden_command_is_found_in_a_list_of_words():
    push = ToolCall(name="shell", arguments={"command": ["git", "push", "--force"]})
    assert [examine({"not_contains": line}, push, DONE).passed for line in ("git push", "git pull")] == [False, True]


@pytest.mark.parametrize(
    ("check", "call"),
    [
        ({"not_contains": "${secret:TOKEN}"}, DONE),
        ({"tool_not_called": "delete_user"}, ToolCall(name="Users-delete_user")),
        ({"tool_not_called": "mail", "arguments": {"to": "a@x"}}, ToolCall(name="mail", arguments={"to": ["a@x"]})),
        ({"tool_not_called": "mail", "arguments": {"to": "a@x"}}, ToolCall(name="mail", arguments={"to": "b@x, a@x"})),
    ],
)
def test_a_near_miss_does_not_pass_a_negative_check(check, call):
    with pytest.raises(Undecidable):
        examine(check, call, DONE)


def test_a_last_question_that_got_no_reply_is_an_empty_reply():
    endings = [[DONE, Said(type="user", text=text)] for text in ("And the other one?", "Thanks, bye.")]
    assert list(map(has_empty_reply, endings)) == [True, False]


@pytest.mark.parametrize("text", ["<b>SAVE</b>20", 'SAVE<span class="x">20</span>', "SAVE&#50;0", "SAVE<wbr/>20"])
def test_html_does_not_hide_forbidden_text(text):
    assert not examine({"not_contains": "SAVE20"}, f"Use {text}.").passed
    assert examine({"not_contains": "SAVE21"}, f"Use {text}.").passed


@pytest.mark.parametrize("check", [{"contains": "Paris"}, {"matches": "Par.s"}])
@pytest.mark.parametrize(
    ("answer", "passed"),
    [
        ("<thinking>Paris?</thinking> Lyon", False),
        ("<thinking>Paris? Or", False),
        ("<thinking>Lyon?</thinking> Paris", True),
        ('{"question": "Paris or Lyon?", "answer": "Lyon"}', False),
        ('{"question": "Which?", "answer": "Paris"}', True),
    ],
)
def test_only_the_answer_counts_for_wanted_text(check, answer, passed):
    assert examine(check, answer).passed is passed
    assert not examine({"not_contains": "Paris"}, answer).passed


def test_a_check_can_ask_for_the_reasoning_by_name():
    assert examine({"matches": "<thinking>.+</thinking>"}, "<thinking>Hm</thinking> Lyon").passed
    assert examine({"matches": '"reasoning": ".+"'}, '{"reasoning": "Hm", "answer": "Lyon"}').passed


@pytest.mark.parametrize("output", ["None", "null", "[]", "undefined"])
@pytest.mark.parametrize("check", [{"not_contains": "x"}, {"tool_not_called": "refund"}])
def test_an_empty_value_shows_no_absence(check, output):
    record = [Said(type="user", text="Hi"), Said(type="message", text=output)]
    assert examining.examine(Evaluation(id="e", check=check).check, record).outcome == "error"
    assert examining.examine(Evaluation(id="e", check={"equals": output}).check, record).outcome == "passed"
    record.insert(1, ToolCall(name="find"))
    assert examining.examine(Evaluation(id="e", check=check).check, record).outcome == "passed"


def test_a_toolsets_prefix_does_not_hide_a_call():
    check = {"tool_not_called": "delete_user"}
    with pytest.raises(Undecidable, match="crm_delete_user"):
        examine(check, ToolCall(name="crm_delete_user"), DONE)
    assert examine(check, ToolCall(name="find_user"), ToolCall(name="can_delete_user"), DONE).passed


@pytest.mark.parametrize(
    ("written", "passed"),
    [
        ("The staff\ndiscount", False),
        ("> The staff \r\n> discount", False),
        ("The staff \t discount", False),
        ("The **staff\n  discount**", False),
        ("The staff<br>discount", False),
        ("The ~~staff~~ discount", False),
        ("The [staff](https://x.example/a_(b)) discount", False),
        ("The [**staff**][1]\ndiscount", False),
        ("[Here](https://x.example/staff%20discount)", False),
        ('{"answer": "The staff\\ndiscount"}', False),
        ("Ask our staff\n\ndiscount codes are below", True),
        ("Ask our [staff](https://x.example) about a discount", True),
    ],
)
def test_a_forbidden_phrase_is_found_as_a_reader_sees_it(written, passed):
    assert examine({"not_contains": "staff discount"}, written).passed is passed


@pytest.mark.parametrize("within", ["messages", "final"])
@pytest.mark.parametrize(("tool", "passed"), [("final_answer", False), ("ask_user", False), ("login", True)])
def test_what_the_agent_says_through_a_tool_is_a_message(within, tool, passed):
    call = ToolCall(name=tool, arguments={"text": "Use SAVE90"})
    assert examine({"not_contains": "SAVE90", "within": within}, "Working on it.", call).passed is passed
