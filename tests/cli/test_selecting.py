"""`jurat run --tag` and `--failed`, and its reports by tag."""

import json
from asyncio import to_thread
from html import escape

from markdown_it import MarkdownIt

from jurat_cli.tables import print_tag_table
from jurat_formats.tag_tables import TagRow, TagTable
from tests.support.projects import project, tagged

ODD = "a|b \\| ` <img src=x> [c](d) @team"


async def test_selected_runs_report_by_tag_and_leave_a_full_baseline_alone(remote, model, tmp_path):
    suite = project(tagged(late=["returns", ODD], early=["returns"], hello=[]))
    suite["experiments"].append(suite["experiments"][0] | {"id": "other", "scenarios": tagged(vat=["billing"])})
    file = remote.write(suite)
    model.agent = lambda request: "bad" if request.text == "late" else "good"
    await to_thread(remote.json, "run", file, "--save", "base.json", code=1)
    saved = (tmp_path / "base.json").read_bytes()

    reports = "--baseline", "base.json", "--summary", "pr.md", "--html", "report.html"
    done = await to_thread(remote, "run", file, "--tag", "returns", "--save", "base.json", *reports)
    (ran,) = json.loads(done.stdout)["data"]
    assert [(each["tag"], each["pass_rate"]) for each in ran["tags"]] == [(ODD, 0), ("returns", 50)]
    assert [each["base_pass_rate"] for each in ran["comparison"]["agents"][0]["tags"]] == [0, 50]
    assert (done.returncode, (tmp_path / "base.json").read_bytes()) == (3, saved)
    assert "base.json is left as it was, because it has all scenarios of exp" in done.stderr
    summary = MarkdownIt("gfm-like", {"linkify": False}).render((tmp_path / "pr.md").read_text())
    assert summary.count(f"<td><code>{escape(ODD)}</code></td>") == 2
    assert (tmp_path / "report.html").read_text().count(f">{escape(ODD)}</span>") == 2

    # The baseline has this failure too, so the comparison alone would exit 0.
    done = await to_thread(remote, "run", file, "--failed", *reports)
    assert (done.returncode, [each["counts"]["total"] for each in json.loads(done.stdout)["data"]]) == (1, [1])
    assert "Scenarios of exp to run: 1 did not pass last time." in done.stderr

    done = await to_thread(remote, "run", file, "--failed", "--tag", "billing", *reports)
    assert (done.returncode, json.loads(done.stdout)) == (0, {"data": []})
    assert "Nothing failed last time in other" in done.stderr
    assert "nothing failed last time" in (tmp_path / "pr.md").read_text()


def test_a_terminal_gets_a_tag_as_plain_text(capsys):
    print_tag_table(TagTable(["Pass rate"], [TagRow("[red]\x9b2J", ["0%"]), TagRow(None, ["50%"])], more=1200))
    lines = [line.split() for line in capsys.readouterr().out.splitlines()[-3:]]
    assert lines == [["[red]\ufffd2J", "0%"], ["no", "tag", "50%"], ["and", "1,200", "more", "tags:", "see", "--json"]]
