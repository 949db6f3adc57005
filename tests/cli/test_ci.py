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
from tests.support.model import refusal, verdict
from tests.support.projects import cases, checked, project, script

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

    assert outcomes(result) == {"exp": "regressed", "other": "regressed"}
    assert (job.folder / "pr.md").read_text().startswith("**Jurat:** ` exp `: regressed. Failing now: ` s0 `")
    # The total decides the larger one, so only the smaller is run again.
    assert [len(e["comparison"]["confirming"]["runs"]) for e in result["data"]] == [0, 2]
    assert saved.read_bytes() != before
    assert set(read_results(saved)) == {"exp", "other"}


def fails_seven(request):
    return "bad" if request.text.endswith(" 7") else "good"


async def test_the_first_format_is_read_and_nothing_escapes_by_being_left_out(remote, model):
    def run(whole, code):
        return outcomes(remote.json("run", remote.write(whole), "--baseline", SAVED, code=code))

    grown = shop()
    grown["experiments"].append(grown["experiments"][0] | {"id": "new"})
    model.agent = lambda _: "good"
    assert await to_thread(run, grown, 0) == {"exp": "inconclusive", "other": "inconclusive", "new": None}
    model.agent = fails_seven
    assert await to_thread(run, grown, 1) == {"exp": "regressed", "other": "inconclusive", "new": "regressed"}
    assert await to_thread(run, shop("Reworded"), 1) == {"exp": "regressed", "other": "inconclusive"}


async def test_filters_and_old_failures_and_flakes_decide_nothing(remote, model):
    def run(*options, code):
        return remote.json("run", remote.write(shop()), "--experiment", "exp", *options, code=code)["data"][0]

    model.agent = fails_seven
    await to_thread(run, "--save", "all.json", code=1)
    await to_thread(run, "--save", "one.json", "--scenario", "s0", code=0)
    assert (await to_thread(run, "--baseline", "one.json", code=1))["comparison"]["broken"] == ["s7"]
    filtered = await to_thread(run, "--baseline", "all.json", "--scenario", "s7", code=0)
    assert filtered["comparison"]["removed_scenarios"] == []

    flakes = ["bad", "bad"]
    model.agent = lambda request: flakes.pop() if flakes and request.text.endswith(" 3") else fails_seven(request)
    flaky = await to_thread(run, "--baseline", "all.json", code=0)
    assert (flaky["comparison"]["flaky"], flaky["counts"]["passed"]) == (["s3"], 10)


def test_the_starter_project_fails_the_build_when_its_agent_breaks(jurat):
    assert jurat("init").returncode == 0
    assert jurat("run", "--save", "base.json").returncode == 0
    jurat.write('print("I am broken")', "agent.py")
    done = jurat("run", "--baseline", "base.json", "--summary", "pr.md", "--html", "report.html")

    assert done.returncode == 1
    for shown in (done.stderr, *((jurat.folder / name).read_text() for name in ("pr.md", "report.html"))):
        assert "regressed. Broke: " in shown
        assert "0/11 when run again" in shown
    jurat.write(done.stderr.partition("\n")[2].partition("\n")[2], "compared.txt")
    assert [agent["changed"] for agent in jurat.json("apply")["agents"]] == [False]


@pytest.mark.parametrize(("reply", "cause"), [("unreadable", "has 4 of 4 runs unjudged"), (401, "was halted")])
async def test_a_run_that_shows_little_replaces_no_baseline(remote, model, reply, cause):
    whole = remote.write(project(cases(4)))
    await to_thread(remote.json, "run", whole, "--save", "base.json")
    before = (remote.folder / "base.json").read_bytes()
    model.judge = lambda _: refusal(reply) if reply == 401 else reply
    done = await to_thread(remote, "run", whole, "--save", "base.json")

    assert (done.returncode, (remote.folder / "base.json").read_bytes()) == (3, before)
    assert f"base.json is left as it was, because exp {cause}" in done.stderr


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


async def test_a_run_with_an_unconfirmed_suspect_replaces_no_baseline(remote, model):
    whole = remote.write(project(checked({"contains": "good"})))
    model.agent = lambda _: "good"
    await to_thread(remote.json, "run", whole, "--save", "base.json")
    before, replies = (remote.folder / "base.json").read_bytes(), iter(["bad"])
    model.agent = lambda _: next(replies, None) or refusal(401)
    await to_thread(remote.json, "run", whole, "--save", "base.json", "--baseline", "base.json", code=3)

    assert (remote.folder / "base.json").read_bytes() == before
