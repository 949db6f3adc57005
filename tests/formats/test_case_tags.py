"""A table's column of tags."""

import pytest

from jurat_domain.authoring.tables import JoinOptions, with_cases
from tests.support.cases import only, read


@pytest.mark.parametrize(
    ("column", "cell", "tags"),
    [
        ("Tags", "smoke, late returns;smoke|eu", ["smoke", "late returns", "eu"]),
        ("tag", "['a, b', 'c']", ["a, b", "c"]),
        ("category", "Billing, taxes", ["Billing, taxes"]),
        ("category", "N/A", []),
        ("category", "#REF!", []),
        ("tags", "", []),
    ],
)
def test_a_column_becomes_tags_and_the_import_says_so(column, cell, tags):
    cases = read("cases.csv", f'prompt,expected,{column}\nHi,Greets,"{cell}"\n')
    assert (cases.scenarios[0].tags, cases.columns[column]) == (tags, "tags")


def test_a_tag_that_cannot_be_kept_is_reported_and_the_case_stays():
    tags = ["x" * 201, {"a": "b"}, "\x1b[2J", *range(51)]
    cases = read("cases.json", [{"prompt": "Hi", "expected": "Greets", "tags": tags}])
    assert cases.scenarios[0].tags == [str(n) for n in range(50)]
    assert cases.left_out == [
        "A tag in 'tags' that is not a text of up to 200 characters: case 1",
        "Tags after the first 50: case 1",
    ]


def test_tags_change_no_id_and_make_no_case_new():
    table = "prompt,expected,topic\nHi,Greets,chat\n"
    tagged = read("cases.csv", table, column=["topic=tags"])
    assert (tagged.scenarios[0].id, tagged.scenarios[0].tags) == (only("cases.csv", table).id, ["chat"])
    known = with_cases(None, "exp", read("cases.csv", table), JoinOptions()).experiment
    assert with_cases(known, "exp", tagged, JoinOptions()).added == []
