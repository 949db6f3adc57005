import io
import json
import zipfile
from datetime import date

import openpyxl
import pytest

from jurat_domain.refusals import Refusal, TooLarge
from jurat_formats.cases import read_cases
from tests.support.cases import checks, read

CLEAN = 'id,question,expected output\n007,"Café, or\ntea?",1.10\nb,Open?,no\n'


def workbook(*rows, formats=(), cells=(), merged=None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cell, code in formats:
        book.active[cell].number_format = code
    for cell in cells:
        book.active[cell] = "x"
    if merged:
        book.active.merge_cells(merged)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        'sep=;\nQuestions;;\n;;\n ID ;Question;Expected_Output\n007;"Café, or\ntea?";1.10\n;;\nb;Open?;no'.encode(),
    ],
)
def test_a_table_as_a_spreadsheet_saves_it_reads_like_a_clean_one(content):
    found = [(s.id, s.prompt, s.expectation) for s in read_cases("a.csv", content).scenarios]
    assert found == [("007", "Café, or\ntea?", "1.10"), ("b", "Open?", "no")]


def test_a_workbook_gives_values_as_they_show():
    rows = [["a", value] for value in (7, 1.1, 0.15, 35, date(2027, 1, 2), "no")]
    content = workbook(["input", "expected"], *rows, formats=[("B2", "000"), ("B3", "0.00"), ("B4", "0%")])
    found = [s.expectation for s in read_cases("a.xlsx", content).scenarios]
    assert found == ["007", "1.10", "15%", "35", "2027-01-02", "no"]


def test_prose_is_no_table_but_pasted_cells_are():
    assert read("plan.txt", "Question\nDoes it answer?") is None
    assert read("pasted", "Question\tAnswer\nOpen?\tno").format == "tsv"


def test_a_new_row_changes_no_other_id():
    before, after = (read("a.csv", f"input,expected\n{new}a,1\na,2\n你好,3").scenarios for new in ("", "z,0\n"))
    assert [s.id for s in before] == [s.id for s in after[1:]]
    assert len({s.id for s in after}) == 4


def test_what_has_no_equivalent_is_listed():
    cases = read("a.csv", "input,expected,owner\na,1,x\nb,,y")
    assert cases.left_out == ["Not imported, with nothing to judge: row 3", "Column 'owner'"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", 'input,expected\na,1\n"b,2\nc,3', "row 3 has a quote"),
        ("a.csv", "input,expected\na,b,1", "row 2 has more cells"),
        ("a.csv", "input,regex\na,(", "row 2: .*regular expression"),
        ("a.csv", "x,y\n1,2", "no header"),
        ("a.csv", "input,expected\n" + "a,1\n" * 100_001, "limit of 100,000"),
        ("a.jsonl", '{"input": "a"}\n\n{"input"', "line 3 is not valid JSON"),
        ("a.json", "[1]", "case 1 should be a mapping"),
        ("a.xlsx", "text", "not a workbook"),
    ],
    ids=range(8),
)
def test_a_broken_file_is_refused_with_its_place(name, text, cause):
    with pytest.raises(Refusal, match=cause):
        read(name, text)


def test_a_small_workbook_that_would_fill_memory_is_refused():
    with pytest.raises(TooLarge, match="cells"):
        read_cases("a.xlsx", workbook(["input", "expected"], cells=["XFD1048576"]))
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", "x")
        archive.infolist()[0].file_size = 10**9
    with pytest.raises(TooLarge, match="unpacks"):
        read_cases("a.xlsx", file.getvalue())


def test_a_system_message_is_the_context_only_where_all_cases_share_it():
    def samples(*systems):
        chats = ([{"role": "system", "content": s}, {"role": "user", "content": "Hi"}] for s in systems)
        return read("a.jsonl", "\n".join(json.dumps({"input": chat, "ideal": ["B"]}) for chat in chats))

    assert (samples("x", "x").context, samples("x", "x").scenarios[0].prompt) == ("x", "Hi")
    assert [s.prompt for s in samples("x", "y").scenarios] == ["x\n\nHi", "y\n\nHi"]


def test_deepevals_context_is_kept_from_the_agent():
    golden = {"input": "Hi", "actual_output": "x", "context": ["secret"], "expected_tools": [{"name": "greet"}]}
    cases = read("a.json", json.dumps([golden]))
    assert (cases.context, cases.scenarios[0].prompt) == (None, "Hi")
    assert checks(cases.scenarios[0]) == [{"tool_called": "greet"}]
    assert "Column 'context'" in cases.left_out


def test_an_id_does_not_depend_on_how_an_accent_is_encoded():
    [one], [other] = (read("a.csv", f"input,expected\n{word},1").scenarios for word in ("Caf\xe9", "Cafe\u0301"))
    assert one.id == other.id


def test_a_repeated_id_takes_none_that_a_later_row_has():
    rows = "".join(f"{id},Question {n},Answer\n" for n, id in enumerate(["a", "a", "a", "a-2"]))
    assert [s.id for s in read("a.csv", f"id,input,expected\n{rows}").scenarios] == ["a", "a-3", "a-4", "a-2"]


@pytest.mark.parametrize(
    "code", ["#,##0.00", '"$"#,##0.00', r"#,##0.00\ [$€-407]", '_("$"* #,##0.00_);_("$"* (#,##0.00)']
)
def test_an_amount_keeps_the_digits_that_it_shows(code):
    content = workbook(["input", "expected"], ["Total?", 1219.9], formats=[("B2", code)])
    assert read_cases("a.xlsx", content).scenarios[0].expectation == "1,219.90"


@pytest.mark.parametrize("cell", ["=1+1", "#DIV/0!"])
def test_a_formula_with_no_value_leaves_its_row_out(cell):
    with pytest.raises(Refusal, match="'expected' has a formula"):
        read_cases("a.xlsx", workbook(["input", "expected", "contains"], ["Sum?", cell, "is"]))


def test_a_merged_cell_counts_in_each_of_its_rows():
    content = workbook(["input", "expected"], ["a", "Refuses"], ["b"], [], ["c", "Agrees"], merged="B2:B4")
    found = [(s.prompt, s.expectation) for s in read_cases("a.xlsx", content).scenarios]
    assert found == [("a", "Refuses"), ("b", "Refuses"), ("c", "Agrees")]
