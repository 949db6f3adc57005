"""`jurat run` as a CI job uses it."""

import json
import re
from asyncio import to_thread
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from jurat_formats.saved_results import read_results
from tests.support.command import Jurat
from tests.support.model import verdict
from tests.support.projects import cases, project, script

# Users keep such files. Never write this one anew: add another for a new version.
SAVED = Path(__file__).with_name("saved_results_v1.json")
NASTY = "\x1b\uffff]]></failure> ` `` <img src=x> ![a](b) [c](d) | @team\n\n# Title\n``` www.example.com & `"


def shop(prompt="Question"):
    scenarios = [
        {"id": f"s{n}", "prompt": f"{prompt} {n}", "evaluations": [{"id": "e", "check": {"contains": "good"}}]}
        for n in range(12)
    ]
    whole = project(scenarios)
    whole["experiments"].append(whole["experiments"][0] | {"id": "other", "scenarios": scenarios[:2]})
    return whole


def outcomes(result):
    return {e["experiment"]: e["comparison"] and e["comparison"]["outcome"] for e in result["data"]}


async def test_a_baseline_carries_every_experiment_to_another_home_and_folder(remote, model, tmp_path):
    model.agent = lambda _: "good"
    await to_thread(remote.json, "run", remote.write(shop()), "--save", "out/base.json")
    saved = tmp_path / "out/base.json"
    before = saved.read_bytes()
    (tmp_path / "job").mkdir()
    job = Jurat(tmp_path / "job", **model.env)
    job.env = {name: value for name, value in job.env.items() if name == "JURAT_CACHE" or "JURAT_" not in name}
    job.env["JURAT_HOME"] = str(job.home)

    model.agent = lambda _: "bad"
    options = "--baseline", saved, "--save", saved, "--summary", "pr.md"
    result = await to_thread(job.json, "run", job.write(shop()), *options, code=1)

    assert outcomes(result) == {"exp": "regressed", "other": "inconclusive"}
    assert "regressed" in (job.folder / "pr.md").read_text()
    assert saved.read_bytes() != before
    assert set(read_results(saved)) == {"exp", "other"}


async def test_the_first_format_is_read_and_only_a_regression_fails_the_build(remote, model):
    def run(whole, code):
        return outcomes(remote.json("run", remote.write(whole), "--baseline", SAVED, code=code))

    model.agent = lambda request: "bad" if request.text.endswith(" 7") else "good"
    grown = shop()
    grown["experiments"].append(grown["experiments"][0] | {"id": "new"})
    assert await to_thread(run, grown, 0) == {"exp": "inconclusive", "other": "inconclusive", "new": None}
    await to_thread(run, shop("Reworded"), 3)
    assert await to_thread(run, grown | {"experiments": grown["experiments"][2:]}, 3) == {"new": None}


@pytest.mark.parametrize(
    ("options", "content", "cause"),
    [
        (["--baseline", "none.json"], "", "none.json: cannot be read"),
        (["--baseline", "b.json"], '{"format": "jur', "b.json: is not the JSON"),
        (["--baseline", "b.json"], '{"data": []}', "was not written by"),
        (["--baseline", "b.json"], '{"format": "jurat-results", "version": 2}', "format version"),
        (["--baseline", "b.json"], '{"format": "jurat-results", "version": 1}', "executions: is required"),
        (["--junit", "b.json/junit.xml"], "", "cannot be written"),
        (["--summary", "."], "", "not a regular file"),
        (["--save", "jurat.json"], "", "would overwrite"),
        (["--save", "b.json", "--junit", "./b.json"], "", "would overwrite"),
    ],
)
def test_a_bad_path_is_refused_before_anything_starts(jurat, options, content, cause):
    jurat.write(content, "b.json")
    done = jurat("run", jurat.write(shop()), *options)

    assert done.returncode == 2
    assert cause in done.stderr
    assert sorted(path.name for path in jurat.folder.iterdir()) == ["b.json", "jurat.json"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_may_be_saved_again_by_an_editor(tmp_path, encoding):
    (tmp_path / "b.json").write_text(json.dumps(json.loads(SAVED.read_text()), indent=2), encoding, newline="\r\n")

    assert read_results(tmp_path / "b.json") == read_results(SAVED)


async def test_reports_have_each_slot_and_keep_text_as_text(remote, model):
    def judge(request):
        if "Question 1" in request.text:
            return "unreadable"
        passes = "Question 0" in request.text
        return verdict("yes" if passes else "no", ["My answer"]) | {"reasoning": f"Because {NASTY}"}

    model.agent, model.judge = lambda _: f"My answer {NASTY}", judge
    crashing = script(f"raise SystemExit({NASTY!r})")
    whole = project(cases(8), {"id": "bot", "kind": "model", "model": "openai/agent"}, crashing)
    await to_thread(remote.json, "run", remote.write(whole), "--junit", "j.xml", "--summary", "s.md", code=1)

    root = ElementTree.parse(remote.folder / "j.xml").getroot()
    assert [root.get(count) for count in ("tests", "failures", "errors")] == ["16", "14", "1"]
    passed, unjudged, failed, *_ = root.findall(".//testcase[@classname='exp.bot']")
    assert (len(passed), unjudged[0].tag, unjudged[0].get("type")) == (0, "error", "judge_error")
    assert "]]></failure>" in failed.findtext("failure")
    assert "message: My answer" in failed.findtext("failure")

    html = MarkdownIt().enable("table").render((remote.folder / "s.md").read_text())
    assert "@team" in html
    assert "5 more" in html
    assert not re.search("@|<img|<a|www|Title", re.sub("<code>.*?</code>", "", html))


async def test_the_summary_of_a_large_run_fits_a_comment(remote, model):
    model.judge = lambda _: verdict("no") | {"reasoning": "😀" * 1000}
    whole = project(cases(10))
    whole["experiments"] = [whole["experiments"][0] | {"id": f"exp{n}"} for n in range(7)]
    await to_thread(remote.json, "run", remote.write(whole), "--summary", "s.md", code=1)

    summary = (remote.folder / "s.md").read_text()
    assert len(summary.encode()) <= 60_000
    assert all(f"exp{n} `: **fail**" in summary for n in range(7))
    assert "left out" in summary
