"""The checks on several texts, numbers, JSON values and retrieved documents."""

import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import validate
from pydantic import ValidationError

from jurat_domain.evaluation import Evaluation
from jurat_domain.examining import examine
from jurat_domain.record import Said
from jurat_domain.stored import read_stored
from jurat_formats.documents import parse_document
from jurat_formats.transcripts import read_output, read_value
from jurat_formats.transcripts.reading import steps_in
from tests.support.records import message, tool, user

ORDER = '{"id": "007", "total": 59.9, "paid": true, "note": null, "items": [{"sku": "A"}, {"sku": "B"}], "a.b": 1}'
DOCUMENTS = [
    {"text": "Returns are free for\n30 days. See warranty.md.", "metadata": {"source": "kb/returns.md", "page": 7}},
    {"id": 12, "title": "Old shipping rules", "text": "We ship in 7 days."},
    "[doc-10] Gift cards never expire.",
]
REPLY = {"role": "assistant", "content": "See faq.md."}
RETRIEVAL = read_output(json.dumps({"messages": [REPLY], "documents": DOCUMENTS})).record
CHECKS = [
    {"contains_any": ["503"]},
    {"contains_all": ["503"]},
    {"number": 503},
    {"json_path": "$.took", "value": 503},
    {"retrieved": ["503"]},
]


def check(fields):
    return Evaluation(id="e", check=fields).check


def outcome(fields, answer):
    return examine(check(fields), [user("Go"), message(answer)]).outcome


@pytest.mark.parametrize(
    ("fields", "answer", "expected"),
    [
        ({"contains_any": ["a.c", "Straße"], "ignore_case": True}, "STRASSE", "passed"),
        ({"contains_any": ["a.c", "x"]}, "abc", "failed"),
        ({"contains_all": ["b", "a"]}, "a b", "passed"),
        ({"contains_all": ["b", "a"]}, "a B", "failed"),
        ({"contains_all": ["yes", "30"]}, '{"answer": "yes", "context": "30 days"}', "failed"),
        ({"contains_any": ["failed", "refund"]}, "Error: the refund service is down", "error"),
        ({"contains_any": ["Error", "refund"]}, "Error: the refund service is down", "passed"),
    ],
)
def test_any_or_all_of_several_texts(fields, answer, expected):
    assert outcome(fields, answer) == expected


def test_contains_all_names_what_is_missing_and_cites_what_is_there():
    record = [message("a b c")]
    assert examine(check({"contains_all": ["a", "x", "y"]}), record).reasoning == "The answer lacks “x”, “y”."
    assert [each.start for each in examine(check({"contains_all": ["c", "a"]}), record).evidence] == [4, 0]


@pytest.mark.parametrize(
    ("cell", "texts"),
    [
        ('["a, b", "c"]', ["a, b", "c"]),
        ("['a', \"it's\"]", ["a", "it's"]),
        ("[1.10, 7]", ["1.10", "7"]),
        (" 30 days ", ["30 days"]),
        ([7, "a"], ["7", "a"]),
    ],
)
def test_a_list_may_come_as_text(cell, texts):
    assert check({"contains_all": cell}).contains_all == texts


@pytest.mark.parametrize(
    "fields",
    [
        *({"contains_all": cell} for cell in ("a, b", "a|b", "['a' 'b']", "[a]", "", "[]", [], [""], '[["a"]]')),
        *({"number": cell} for cell in ("", "five", "5 or 6", "A-5", "1/2", "about 5", "nan", "1e999", True, None)),
        {"number": "1.234", "decimal_mark": ","},
        {"number": 5, "tolerance": -1},
        {"number": 5, "tolerance": "a bit"},
        *({"json_path": path, "value": 1} for path in ("$..a", "$.a[*]", "$.a[?(@.b)]", "a.", "$.*")),
        {"json_path": "$.a"},
        {"json_path": "$.a", "value": "x", "tolerance": 1},
        {"retrieved": ["a"], "min_recall": 0},
    ],
)
def test_an_unclear_check_is_refused(fields):
    with pytest.raises(ValidationError):
        check(fields)


@pytest.mark.parametrize(
    ("number", "answer", "expected"),
    [
        (59.9, "Order A-1042 was refunded 59,90 € on 2 March.", "passed"),
        ("59.90", "1. On March 2, 2027 at 14:30, order 1042 (#77) got USD59.9 [1]: https://x.example/4", "passed"),
        (59.9, "**$59.90** by 2027-03-02 or 02.03.2027. Yes, 59.9.", "passed"),
        (59.9, "<thinking>50 + 9.9</thinking>59.9", "passed"),
        (59.9, '{"answer": "No idea", "context": "It costs 59.90"}', "failed"),
        *((59.9, text, "failed") for text in ("-59.90", "159.90", "fifty-nine ninety", "59.91", "SKU-59.9", "5,990")),
        *((59.9, text, "failed") for text in ("59.90 or 69.90", "50-59.90", "not 59.90", "more than $59.90")),
        *((59.9, text, "failed") for text in ("Up to 59.90", "<59.90", "59.90+", "Is it 59.90?", "($59.90)", "59.90-")),
        (59.9, "I cannot confirm that it is 59.90", "failed"),
        (59.9, "It is $59.90, or maybe $69.90", "failed"),
        *((59.9, text, "error") for text in ("The 2 items come to 59.90.", "59.9k", "59.9/69.9", "59.9 and 1,2,3")),
        *(("$1,234.50", text, "passed") for text in ("1,234.50", "1.234,50", "1 234,50", "1'234.5", "1.2345e3")),
        ("1.234,50", "1.2345 thousand", "passed"),
        (234.5, "1,234.50", "failed"),
        (1.5, "1.5 million", "failed"),
        (1234567, "₹12,34,567", "passed"),
        *(("-5", text, "passed") for text in ("-5", "It is \u22125°C", "-$5", "$-5", "minus 5", "x = -5")),
        *((5, text, "failed") for text in ("-5", "0.5", ".5", "5-6 days", "from 4 to 5", "A-5", "May 5")),
        *((5, text, "passed") for text in ("- 5", "5.", "a 5-day trip", "5kg", "答案是5。", "> 5", "no more than 5")),
        ("50%", "It is 50 %.", "passed"),
        (0.5, "50%", "failed"),
        (2**53 + 1, str(2**53), "failed"),
        (5, "9" * 5000, "error"),
    ],
)
def test_an_answer_states_one_number(number, answer, expected):
    assert outcome({"number": number}, answer) == expected


@pytest.mark.parametrize(
    ("fields", "answer", "expected"),
    [
        ({"number": 59.9, "tolerance": "0.01"}, "59.91", "passed"),
        ({"number": 59.9, "tolerance": 0.01}, "59.911", "failed"),
        ({"number": -200, "tolerance": "2%"}, "-196", "passed"),
        ({"number": -200, "tolerance": "2%"}, "-195.9", "failed"),
        ({"number": 1234}, "1,234", "passed"),
        ({"number": 1234}, "1.234", "failed"),
        ({"number": 1234, "decimal_mark": ","}, "1.234", "passed"),
        ({"number": "1,234", "decimal_mark": ","}, "1,2340", "passed"),
        ({"number": 60, "after": "total"}, "Subtotal: 50, tax 10. **Total:** $60", "passed"),
        ({"number": 60, "after": "total"}, "The total is 50. Shipping is 60.", "failed"),
        ({"number": 60, "after": "total"}, "The total is unknown, shipping 60.", "failed"),
        ({"number": 60, "after": "total"}, "Total: 60 or 70", "failed"),
        ({"number": 60, "after": "total"}, "Total: 60. Sorry, total: 70", "error"),
        ({"number": 391, "after": "="}, "17 * 23 = 391", "passed"),
    ],
)
def test_options_of_a_number(fields, answer, expected):
    assert outcome(fields, answer) == expected


@given(st.decimals(-(10**9), 10**9, places=2), st.sampled_from([",.", ".,", " ,", "'."]))
def test_an_amount_in_any_notation_passes_for_itself_alone(amount, marks):
    written = f"{amount:,}".translate(str.maketrans(",.", marks))
    record = [message(f"Order B-7 of 2027-01-02 comes to {written} EUR.")]
    assert [each.quote for each in examine(check({"number": written}), record).evidence] == [written]
    assert examine(check({"number": float(amount)}), record).outcome == "passed"
    assert examine(check({"number": str(amount + Decimal("0.01"))}), record).outcome == "failed"


@given(st.lists(st.integers(0, 99), min_size=2, unique=True), st.sampled_from([" or ", ", ", "/", "-", "\n", " "]))
def test_naming_several_numbers_never_passes(numbers, between):
    assert "passed" not in {outcome({"number": each}, between.join(map(str, numbers))) for each in numbers[:3]}


@pytest.mark.parametrize(
    ("path", "good", "bad"),
    [
        ("$.total", "59.90", 59.91),
        ("total", 59.9, "59,9"),
        ("$.id", "007", 7),
        ("$.paid", "TRUE", 1),
        ("$.paid", True, "false"),
        ("$.note", None, ""),
        ("$.items[-1].sku", "B", "b"),
        ("items.0", '{"sku": "A"}', {}),
        ("$.items", [{"sku": "A"}, {"sku": "B"}], [{"sku": "B"}, {"sku": "A"}]),
        ("$['a.b']", "1.0", True),
    ],
)
def test_a_value_at_a_path(path, good, bad):
    assert outcome({"json_path": path, "value": good}, f"```json\n{ORDER}\n```") == "passed"
    assert outcome({"json_path": path, "value": bad}, ORDER) == "failed"


@pytest.mark.parametrize(
    ("fields", "answer", "expected"),
    [
        *(({"json_path": path, "value": None}, ORDER, "failed") for path in ("gone", "items[2]", "id[0]", "items.x")),
        ({"json_path": "a", "value": None}, '{"a": "null"}', "failed"),
        ({"json_path": "a", "value": 5}, '{"a": "5"}', "failed"),
        ({"json_path": "a", "value": 5}, 'Here: {"a": 5}', "failed"),
        ({"json_path": "total", "value": "60", "tolerance": 0.1}, ORDER, "passed"),
        ({"json_path": "items[0].sku", "value": "a", "ignore_case": True}, ORDER, "passed"),
        ({"json_path": "paid", "value": "false"}, '{"answer": "Error: timeout", "paid": false}', "error"),
        ({"json_path": "success", "value": False}, '{"success": false}', "passed"),
        ({"json_path": "error.code", "value": 7}, '{"error": {"code": 7}}', "passed"),
    ],
)
def test_missing_values_options_and_errors_in_json(fields, answer, expected):
    assert outcome(fields, answer) == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"retrieved": ["returns.md", "kb/returns.md", 12, "doc-10", "Old shipping rules"]}, "passed"),
        ({"retrieved": "free for 30 days"}, "passed"),
        *(({"retrieved": name}, "failed") for name in ("warranty.md", "faq.md", "7", "doc-1", "turns.md", "0 days")),
        ({"retrieved": "shipping rules"}, "failed"),
        ({"retrieved": ["returns.md", "faq.md"], "min_recall": 50}, "passed"),
        ({"retrieved": ["returns.md", "returns.md", "faq.md"], "min_recall": 51}, "failed"),
        ({"retrieved": "doc-10", "top": 2}, "failed"),
    ],
)
def test_recall_of_expected_documents(fields, expected):
    assert examine(check(fields), RETRIEVAL).outcome == expected


@pytest.mark.parametrize(("key", "expected"), [("documents", "passed"), ("sources", "error")])
def test_documents_beside_a_bare_answer_are_retrieved_and_the_answer_stays_whole(key, expected):
    value = {"answer": "Yes", key: [{"source": "kb/faq.md", "text": "Returns are free."}]}
    for record in (read_output(json.dumps(value)).record, steps_in(read_value(value))):
        assert examine(check({"retrieved": "faq.md"}), record).outcome == expected
        assert json.loads(record[-1].text) == value


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([], "failed"),
        (tool("weather", "sunny"), "failed"),
        ([message('{"answer": "Yes", "sources": ["faq.md"]}')], "error"),
        (tool("search", "Found faq.md"), "error"),
        ([Said(type="document", text="More is in faq.md today")], "error"),
    ],
)
def test_a_mention_is_no_retrieval(steps, expected):
    assert examine(check({"retrieved": "faq.md"}), [user("Read faq.md"), *steps, message("faq.md")]).outcome == expected


@pytest.mark.parametrize("fields", CHECKS)
@pytest.mark.parametrize("answer", ["", "Error: HTTP status 503", '{"answer": "Error: timeout", "took": 503}'])
def test_an_empty_or_error_answer_passes_none(fields, answer):
    asks_for_whole_value = "took" in answer and "contains" in str(fields)
    assert (outcome(fields, answer) == "passed") == asks_for_whole_value


@pytest.mark.parametrize(
    "source",
    [
        "{number: 1.234, decimal_mark: ',', tolerance: 0.5}",
        "{number: '1,5', tolerance: 2%}",
        "{json_path: a, value: null}",
        "{json_path: a, value: [1, null, true]}",
        "{retrieved: '[\"a\"]', top: 3}",
    ],
)
def test_a_check_from_a_file_fits_the_schema_and_survives_storage(source):
    evaluation = Evaluation(id="e", check=parse_document(source, is_json=False))
    stored = evaluation.model_dump_json(exclude_none=True)
    assert read_stored(Evaluation, stored) == evaluation
    validate(json.loads(stored), Evaluation.model_json_schema())
