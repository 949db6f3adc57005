from pathlib import Path

from jurat_cli.tables import print_lines
from jurat_domain.tag_results import TagBreakdown
from jurat_formats import markdown_summary
from jurat_formats.saved_results import read_results

SAVED = Path(__file__).parents[1] / "cli" / "saved_results_v1.json"


def test_a_summary_rounds_no_failure_away():
    execution = read_results(SAVED)["exp"].execution
    execution.agents[0].pass_rate = 99.998
    part = markdown_summary.Part(execution, None, [], [], TagBreakdown(tags=[]))
    assert b"| 99.9% |" in markdown_summary.document([part], False)


def test_a_long_list_keeps_its_columns_in_line_and_its_text_as_text(capsys):
    print_lines([{"id": "你好", "score": 50.0, "text": "[bold]\x1b"}, {"id": "a", "score": None, "text": "b"}])
    assert capsys.readouterr().out.splitlines() == [
        "id     score   text",
        "你好   50      [bold]\ufffd",
        "a              b",
    ]
