"""Charts, comparisons and reports after rejudges, outages, crashes and deletions."""

import re
import sys

from jurat_cli.html_report import html_report
from jurat_cli.report import print_execution, print_run
from jurat_commands.launches import previous_executions
from jurat_domain.events import VerdictStood
from jurat_formats.failures import explain
from jurat_views import grid
from tests.support.laptop import Laptop
from tests.support.model import quote_the_agent, refusal
from tests.support.projects import BOT, cases, checked, project, script
from tests.support.waiting import eventually

ELSEWHERE = {"id": "elsewhere", "kind": "external"}


def previous(response):
    return re.findall(r'base=(\w+)&amp;new=\w+">Compare with previous', response.text)


def edits(response):
    return re.findall(r"<(del|ins)>\s*(.*?)</", response.text)


async def test_rejudges_correct_their_points_and_an_outage_is_neither_a_fall_nor_a_base(cluster, model, visitor):
    client, viewer = cluster.client, await visitor("viewer")
    first, _ = await cluster.run(project(cases(2)))
    second, _ = await cluster.run(project(cases(2), BOT | {"system": "2"}))
    second, first = [await cluster.wait((await client.rejudge(each.id)).id) for each in (second, first)]
    assert previous(await viewer.get(f"/executions/{second.id}")) == [first.id]
    assert previous(await viewer.get(f"/executions/{first.id}")) == []
    assert "Swap them" in (await viewer.get(f"/compare?base={second.id}&new={first.id}")).text

    model.agent, model.judge = lambda _: "Other words", lambda _: refusal(400)
    outage, _ = await cluster.run(project(cases(2), BOT | {"system": "3"}))
    assert (outage.status, outage.counts.unjudged) == ("finished", 2)
    for address in ("/", "/experiments/exp", "/executions", f"/executions/{outage.id}"):
        text = (await viewer.get(address)).text
        assert not re.search(r"[> ]0%", re.sub(r"<text .*?</text>", "", text)), address

    async def outage_stands():
        return outage.id in [each.execution for each in await cluster.events(VerdictStood)]

    await eventually(outage_stands)
    assert [each.execution for each in await previous_executions(cluster.log, "exp", ["bot"])] == [second.id]

    model.judge = quote_the_agent
    await cluster.run(project(cases(2), BOT | {"system": "4"}), scenarios=["case-0"])
    last, _ = await cluster.run(project(cases(2), BOT | {"system": "4"}))
    assert previous(await viewer.get(f"/executions/{last.id}")) == [second.id]
    chart = re.search(r'<svg class="experiment-chart".*?</svg>', (await viewer.get("/experiments/exp")).text, re.S)[0]
    assert re.findall(r'href="/executions/(\w+)', chart) == [first.id, second.id, outage.id, last.id]
    assert [chart.count(mark) for mark in ("<circle", ">?<", 'class="rate"')] == [3, 1, 1]

    assert f'href="/executions/{second.id}"' in (await viewer.get(f"/executions/{second.parent}")).text
    assert re.findall(r'id="execution-(\w+)', (await viewer.get("/executions?agent=bot@3")).text) == [outage.id]
    assert (await cluster.http.get("/executions?agent=bot@prod")).status_code == 422
    await client.delete(second.parent)
    for address in (f"/executions/{second.id}", f"/runs/{second.id}-0"):
        text = (await viewer.get(address)).text
        assert "which was deleted" in text and not re.search(f'href="[^"]*{second.parent}', text)


async def test_the_retry_of_a_cancelled_and_rejudged_execution_stands(cluster):
    await cluster.stop("runner")
    scenarios = [checked(id=f"s{n}", name=f"Name {n}")[0] for n in range(5)]
    client, id = cluster.client, await cluster.launch(project(scenarios, concurrency=1))
    await client.cancel(id)
    for _ in range(2):
        id = (await cluster.wait((await client.rejudge((await cluster.wait(id)).id)).id)).id
    assert [each.execution async for each in client.verdicts("exp")] == [None]
    await cluster.start("runner")
    retried = await cluster.wait((await client.retry(id)).id)
    assert [(each.execution, each.verdict) async for each in client.verdicts("exp")] == [(retried.id, "pass")]


async def test_the_grid_shows_names_and_pages_back_through_slots_that_never_ran(cluster, visitor, monkeypatch):
    monkeypatch.setattr(grid, "SCENARIOS", 2)
    monkeypatch.setattr("jurat_views.history._SLOTS_PER_BLOCK", 3)
    scenarios = [checked(id=f"s{n}", name=f"Name {n}", tags=[f"t{n % 2}"])[0] for n in range(11)]
    here = f"/executions/{await cluster.launch(project(scenarios, ELSEWHERE, repetitions=2, concurrency=1))}"
    viewer = await visitor("viewer")

    async def pages(query, word):
        text = (await viewer.get(here + query)).text
        link = re.search(f'href="([^"]*)#grid">{word} page', text)
        later = await pages(link[1].replace("&amp;", "&"), word) if link else []
        return [" ".join(re.findall(r">Name (\d+)<", text)), *later]

    forwards = ["0 1", "2 3", "4 5", "6 7", "8 9", "10"]
    assert await pages("", "Next") == forwards
    assert await pages("?cursor=20", "Previous") == forwards[::-1]
    assert await pages("?cursor=16&tag=t0", "Previous") == ["8 10", "4 6", "0 2"]
    assert await pages("?before=8", "Next") == forwards[1:]


async def test_a_comparison_shows_the_words_that_changed_in_a_tool_a_paragraph_and_a_file(cluster, visitor, tmp_path):
    (tmp_path / ".jurat").mkdir()
    ids = []
    for days in (30, 90):
        tools = [{"name": f"t{n}", "description": "Looks it up. " * 30, "result": "ok"} for n in range(7)]
        tools[5]["description"] += f"For {days} hours."
        bot = BOT | {"tools": tools, "system": "Be kind. " * 280 + f"Refund for {days} days."}
        (tmp_path / "agent.py").write_text(f"print('Within {days} weeks')")
        (tmp_path / "keys.txt").write_text(f"sk-proj-{days}aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6uX9b")
        program = {"id": "program", "kind": "command", "command": [sys.executable, "-S", "./agent.py"]}
        ids.append((await cluster.run(project(checked(), bot, program)))[0].id)
    admin, viewer, address = await visitor(), await visitor("viewer"), "/compare?base={}&new={}".format(*ids)

    definition = await viewer.get(f"{address}&base_agent=bot&new_agent=bot")
    assert re.findall("<h3>(.*)</h3>", definition.text) == ["system", "tools.t5.description"]
    assert edits(definition) == [("del", "30"), ("ins", "90")] * 2
    sources = [await each.get(f"{address}&base_agent=program&new_agent=program") for each in (admin, viewer)]
    assert [edits(each) for each in sources] == [[("del", "30"), ("ins", "90")], []]
    assert "Source files changed: keys.txt<" in sources[0].text
    assert len(list((tmp_path / ".jurat/source-texts").iterdir())) == 2
    assert f'"/compare?base={ids[1]}">Compare its agents' in (await viewer.get(f"/executions/{ids[1]}")).text


async def test_a_comparison_shows_the_words_that_changed_in_a_file_that_was_sent(cluster, visitor):
    laptop, ids = Laptop(cluster), []
    for word in ("thirty", "ninety"):
        laptop.write({"agent.py": f"print('Within {word} days')"})
        program = {"id": "program", "kind": "command", "command": [sys.executable, "-S", "./agent.py"]}
        ids.append((await laptop.run(project(checked(), program)))[0].execution)
    page = await (await visitor()).get("/compare?base={}&new={}".format(*ids))
    assert edits(page) == [("del", "thirty"), ("ins", "ninety")]


async def test_a_crash_counts_against_the_agent_and_names_its_exception(cluster, visitor, capsys):
    crash = script("import sys; print('a line of its log\\n' * 200, file=sys.stderr); {}['order']")
    execution, (run,) = await cluster.run(project(checked(), crash))
    viewer = await visitor("viewer")
    page = (await viewer.get(f"/runs/{run.run_id}")).text
    assert "counts against it" in page and "no verdict" not in page
    assert "<b>agent fault</b>: KeyError: &#39;order&#39;<" in (await viewer.get(f"/executions/{execution.id}")).text
    assert explain(execution, run)[0] == "failed: KeyError: 'order'"
    await print_execution(cluster.client, execution)
    assert re.search(r"agent fault +KeyError: 'order'", capsys.readouterr().out)
    print_run(run)
    assert "! agent fault" in capsys.readouterr().out


async def test_the_report_has_every_failing_scenario_however_often_each_fails(cluster, monkeypatch):
    monkeypatch.setattr("jurat_api.web.report.RUNS", 2)
    monkeypatch.setattr("jurat_api.web.report.MAX_RUNS", 2)
    scenarios = [checked({"contains": "absent"}, id=id)[0] for id in "abc"] + checked(id="passes")
    execution, _ = await cluster.run(project(scenarios, repetitions=3))
    report = (await html_report(cluster.client, [execution], {}, with_baseline=False)).decode()
    assert re.findall(r"<tr><th>(\w+)</th><td>bot@1</td><td[^>]*>0/3<", report) == ["a", "b", "c"]
    assert re.findall(r"<summary>.*<strong>(\w+)</strong>", report) == ["a", "b"]


async def test_a_note_stays_until_someone_edits_it_or_removes_the_label(cluster, visitor):
    run, editor = await cluster.run_one(project(checked())), await visitor("editor")

    async def press(label, **typed):
        await editor.send_form(f"/runs/{run.run_id}/evaluations/e0/label", label=label, **typed)
        found = (await cluster.client.run(run.run_id)).evaluation_results[0].label
        return found and (found.right, found.note)

    assert await press("wrong", note="Too\r\nshort") == (False, "Too\nshort")
    page = (await editor.get(f"/runs/{run.run_id}")).text
    assert re.search(r'id="wrong-0" name="label" value="wrong"', page) and "Too\nshort</textarea>" in page
    assert await press("wrong") == (False, "Too\nshort")
    assert await press("right", note="Stale", shown_note="Stale") == (True, "Too\nshort")
    assert await press("right", shown_note="Too\r\nshort") == (True, None)
    assert await press("clear") is None
