"""The home page and an experiment's page."""

import asyncio
import re
from itertools import cycle

from playwright.async_api import expect

from tests.support.model import quote_the_agent, verdict
from tests.support.projects import BOT, JUDGE, asked, cases, project

HOSTILE = '"><script>alert(1)</script>'


async def test_a_launch_shows_as_running_at_home_and_then_as_the_standing_verdict(cluster, page, model):
    await page.goto("/")
    await expect(page.get_by_text("Create an agent")).to_be_visible()
    held = [True]

    async def answer(_):
        while held:
            await asyncio.sleep(0.02)
        return "Done"

    model.agent = answer
    await cluster.apply(project(cases(2)))
    await page.goto("/experiments/exp")
    await page.get_by_label("Repetitions").fill("2")
    await page.get_by_role("button", name="Launch").click()
    await page.wait_for_url("**/executions/*")
    await page.goto("/")
    await expect(page.get_by_text("0 of 4 done")).to_be_visible()
    held.clear()
    await expect(page.locator(".standing-result")).to_have_text("100% ✓ pass", timeout=20_000)
    await expect(page.get_by_text("Running now")).to_have_count(0)


async def test_history_shows_versions_staleness_and_what_to_review(cluster, visitor, model):
    first, _ = await cluster.run(project(asked("A")))
    answers = cycle(["no", "no", "yes"])
    model.judge = lambda request: verdict("no") if next(answers) == "no" else quote_the_agent(request)
    second, (run,) = await cluster.run(project(asked("A"), BOT | {"system": "2"}, judge=JUDGE | {"votes": 3}))
    await cluster.client.set_label(run.run_id, "e0", right=False)
    await cluster.apply(project(asked("A"), BOT | {"system": "3"}, name=HOSTILE))
    viewer = await visitor("viewer")
    home, text = (await viewer.get("/")).text, (await viewer.get("/experiments/exp")).text
    for shown in (home, text):
        assert "the agent changed" in shown and "oldest first: 100%, 0%" in shown
        assert "<script>alert" not in shown and "&lt;script&gt;alert" in shown
    assert re.findall(r">(v\d)</text>", text) == ["v1", "v2"]
    assert text.count('class="interval"') == 2 and text.count('class="version"') == 1
    assert "1 failure<" in text and "0 of 1 right, 1 wrongly failed" in text and "failed · labelled wrong" in text
    assert re.findall(r'/compare\?[^"]*', text) == [f"/compare?base={first.id}&amp;new={second.id}"]
    assert "/new" not in home and "/edit" not in text and 'name="agents"' not in text
    assert (await viewer.send_form("/experiments/exp")).status_code == 403
    assert "id: exp" in (await viewer.get("/experiments/exp/export")).text


async def test_a_refused_launch_keeps_what_was_typed_and_a_repeated_one_counts_once(cluster, visitor):
    await cluster.apply(project(cases(1)))
    editor = await visitor("editor")
    for field, typed, cause in [
        ("agents", "nobody", "there is no agent"),
        ("judge", HOSTILE, "write it as provider/model"),
    ]:
        refused = await editor.send_form("/experiments/exp", repetitions="7", **{field: typed})
        assert refused.status_code == 422 and cause in refused.text
        assert 'value="7"' in refused.text and "<script>alert" not in refused.text
    sent = [await editor.send_form("/experiments/exp", agents="bot", once=once) for once in "aab"]
    assert sent[0].headers["location"] == sent[1].headers["location"] != sent[2].headers["location"]


async def test_experiments_and_scenarios_are_paged_and_scenarios_searched(cluster, visitor):
    many = project(cases(30))
    many["experiments"] += [{"id": f"more-{n}", "agents": ["bot"], "scenarios": cases(1)} for n in range(13)]
    await cluster.apply(many)
    editor = await visitor("editor")
    first = (await editor.get("/")).text
    second = (await editor.get("/" + re.search(r"\?cursor=\d+", first)[0])).text
    assert [text.count("Has not run all scenarios") for text in (first, second)] == [12, 2]

    async def listed(**query):
        return re.findall(r"/scenarios/case-(\d+)", (await editor.get("/experiments/exp", params=query)).text)

    assert await listed() + await listed(start=25) == [str(n) for n in range(30)]
    assert await listed(search=" QUESTION 17") == ["17"]
    assert (await editor.get("/experiments/missing")).status_code == 404
    assert (await editor.get("/new")).status_code == 200
