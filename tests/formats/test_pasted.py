"""Text from the clipboard, files that cannot be read, and checks in words."""

import io
import zipfile

import pytest
from pydantic import TypeAdapter

from jurat_domain.checks import CHECKS, Check
from jurat_domain.refusals import Refusal
from jurat_formats import check_words
from jurat_formats.cases import pasted, read_cases


def paste(text):
    return read_cases(pasted.NAME, text.encode())


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ('prompt,expectation\r\n"Hi, you",Greets.\r\n', "csv"),
        ('"Prompt", "Expected output"\n"Hi, you", "Greets."', "csv"),
        ("Our cases\n\nquestion;answer\nHi, you;Greets.", "csv"),
        ("sep=;\nprompt;expected\nHi, you;Greets.", "csv"),
        ("prompt|expected\nHi, you|Greets.", "csv"),
        ("prompt\texpected\nHi, you\tGreets.", "tsv"),
        ('"prompt"\t"expected"\n"Hi, you"\t"Greets."', "tsv"),
        ('[\n {"input": "Hi, you", "expected": "Greets."}\n]', "json"),
        ('{"input": "Hi, you", "expected": "Greets."}\n{"input": "Bye", "expected": "Waves."}', "jsonl"),
        ("# Cases\n- input: Hi, you\n  expected: Greets.", "yaml"),
    ],
)
def test_the_format_of_pasted_cases_is_detected(text, format):
    cases = paste(text)
    assert (cases.format, cases.scenarios[0].prompt, cases.scenarios[0].expectation) == (format, "Hi, you", "Greets.")


@pytest.mark.parametrize(
    "text",
    [
        "Be kind, always.\nRefund late orders, within 30 days.",
        "First, greet\nThen, refund",
        "Goal: be kind\nTests:\n- Refuses a late return",
        "tests:\n- Refuses a late return",
        "- Tone: polite\n- Refunds: within 30 days",
        "[Draft] The agent refunds.",
        "# Plan\n| prompt | expected |\n|---|---|\n| Hi | Greets |\nAnd it never swears.",
        "One\nTwo\nThree\nWe test these:\nquestion, answer\n",
    ],
)
def test_prose_is_left_to_a_model(text):
    assert paste(text) is None


@pytest.mark.parametrize("text", ["ask,right\nHi,Greets.", "prompt;what we want to see in it\nHi;Greets."])
def test_a_table_with_unknown_columns_is_refused_and_not_sent_to_a_model(text):
    with pytest.raises(Refusal):
        paste(text)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ('"Hello" she said\tGreets.', [('"Hello" she said', "Greets.")]),
        ('"Hello"\t"Hi"', [('"Hello"', '"Hi"')]),
        ('"Hello\tGreets.\nA 5" nail\tSells.', [('"Hello', "Greets."), ('A 5" nail', "Sells.")]),
        ('"Hello\tGreets.\nIs it 5"\tYes.', [('"Hello', "Greets."), ('Is it 5"', "Yes.")]),
        ('Hi\t"Greets.\nSize?\t5"', [("Hi", '"Greets.'), ("Size?", '5"')]),
        ('"Hello\tGreets."', [('"Hello', 'Greets."')]),
        ('"Two\nlines of ""text"""\tReads.\n', [('Two\nlines of "text"', "Reads.")]),
        ('Code?\t"def f():\n\treturn 1"', [("Code?", "def f():\n\treturn 1")]),
        ('"a\tb"\tSplits.', [("a\tb", "Splits.")]),
    ],
)
def test_copied_cells_keep_their_quotation_marks(rows, expected):
    assert [(s.prompt, s.expectation) for s in paste(f"prompt\texpected\n{rows}").scenarios] == expected


def test_a_saved_file_still_has_its_quotes_removed():
    assert read_cases("a.txt", b'prompt\texpected\n"Hi, you"\tGreets.').scenarios[0].prompt == "Hi, you"


def zipped(member):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(member, "x")
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("plan.docx", zipped("word/document.xml"), "a Word document"),
        ("plan.xlsx", zipped("word/document.xml"), "a Word document"),
        ("plan.doc", b"\xd0\xcf\x11\xe0\xa1\xb1", "a Word document"),
        ("plan.odt", zipped("content.xml"), "an OpenDocument text"),
        ("plan.pptx", zipped("ppt/presentation.xml"), "a PowerPoint"),
        ("plan.zip", zipped("cases.csv"), "a ZIP archive"),
        ("plan.pdf", b"%PDF-1.7\n%\xe2\xe3", "a PDF"),
        ("plan", b"%PDF-1.4\nall of it ASCII", "a PDF"),
        ("plan.xlsx", b"PK\x03\x04 cut off", "not a workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_called_what_it_is(name, content, kind):
    with pytest.raises(Refusal, match=f"^is {kind}"):
        read_cases(name, content)


@pytest.mark.parametrize(
    ("check", "sentence"),
    [
        ({"contains": "{0}", "ignore_case": True}, "The answer contains “{0}”, ignoring case."),
        ({"not_contains": "sorry", "within": "final"}, "The agent never writes “sorry”, in its answer."),
        ({"contains_any": ["a", "b"]}, "The answer contains one of “a”, “b”."),
        ({"number": 59.9, "tolerance": "2%"}, "The answer states the number 59.9, give or take “2%”."),
        ({"json_path": "a.b", "value": False}, "The answer is JSON that has, at “a.b”, the value false."),
        (
            {"tool_called": "refund", "arguments": {"order": "A-1"}, "times": 2},
            "The agent calls the tool “refund”, with order = “A-1”, 2 times.",
        ),
        ({"called_before": ["look", "pay"]}, "The agent calls “look” before “pay”."),
        ({"max_seconds": 5}, "The run takes at most 5 seconds."),
    ],
)
def test_a_check_is_worded_with_all_its_options(check, sentence):
    assert check_words.check_words(TypeAdapter(Check).validate_python(check)) == sentence


def test_each_kind_of_check_has_its_sentence():
    assert check_words.SENTENCES.keys() == CHECKS.keys()
