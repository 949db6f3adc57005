"""Comparisons by tag."""

from dataclasses import replace

from jurat_domain.comparing.comparison import compare
from jurat_domain.comparing.table import OutcomeTable
from jurat_formats import tag_tables
from tests.support.outcomes import ended


def test_every_slot_counts_under_the_tags_of_the_new_side():
    base = ended(["++", "++", "--", "++", "+-"])
    tags = [["fell", "lost"], ["fell"], ["rose"], ["fell", "edited"], []]
    new = replace(ended(["+?", "!-", "++", "+-", "+-"]), tags=tags, digests=["digest"] * 3 + ["other", "digest"])
    comparison = compare(base, OutcomeTable.of(new.outcomes()))
    table = tag_tables.changes(comparison.agents[0])
    assert table.headings == ["Before", "After", "Change", "Without a baseline"]
    assert table.rows == [
        ("fell", ["100% (4/4)", "25–50% (1/4, 1 agent fault, 1 unjudged)", "-75.0", "50% (1/2)"]),
        ("lost", ["100% (2/2)", "50–100% (1/2, 1 unjudged)", "cannot tell", "–"]),
        ("rose", ["0% (0/2)", "100% (2/2)", "+100.0", "–"]),
        ("edited", ["–", "–", "–", "50% (1/2)"]),
        (None, ["50% (1/2)", "50% (1/2)", "0", "–"]),
    ]
    assert comparison.changed_scenarios == ["s3"]
    few = tag_tables.changes(comparison.agents[0], most=1)
    assert ([row.tag for row in few.rows], few.more) == (["fell", None], 3)


def test_without_tags_there_is_no_breakdown_and_a_baseline_names_none():
    table = ended(["+", "-"])
    assert compare(table, table).agents[0].tags == []
    assert "tags" not in table.outcomes().model_dump_json()
