"""The execution pages."""

import re

from playwright.async_api import expect

from jurat_views import grid
from tests.support.projects import checked, project, script

ELSEWHERE = {"id": "elsewhere", "kind": "external"}
HOSTILE = "<img src=x>"


def marks(response):
    return re.findall(r'class="grid-mark (\w+)" href="/runs/\w+-(\d+)"', response.text)


async def test_a_running_execution_says_what_it_waits_for_and_can_be_cancelled_and_retried(cluster, page):
    id = await cluster.launch(project(checked(), ELSEWHERE) | {"project": "shop"})
    page.on("dialog", lambda dialog: dialog.accept())
    await page.goto("/")
    await page.get_by_role("main").get_by_role("link", name="shop").click()
    await expect(page).to_have_title("Experiments · shop · Jurat")
    await page.locator(".home-running a").click()
    await expect(page.locator("#summary")).to_contain_text("a worker of the external agent")
    await page.get_by_role("button", name="Cancel").click()
    await expect(page.get_by_label("Repetition 1: unjudged")).to_be_visible()
    await page.get_by_role("button", name="Retry unjudged").click()
    await expect(page.locator("#summary")).to_contain_text(f"builds on {id}")

    await page.get_by_title("Switch project").click()
    await expect(page.get_by_label("Projects").get_by_role("link")).to_have_text(["default", "shop"])
    await page.get_by_role("link", name="default").click()
    await expect(page.get_by_role("main")).to_contain_text("The project default has no experiments")


async def test_the_grid_says_why_filters_and_pages_without_losing_a_slot(cluster, visitor, monkeypatch):
    agents = script("print('yes')", "good"), script(f"raise SystemExit({HOSTILE!r})", "broken")
    execution, _ = await cluster.run(
        project([*checked(id="a-1"), *checked({"contains": "no"}, id="a-1-b")], *agents, repetitions=2)
    )
    viewer, editor, here = await visitor("viewer"), await visitor("editor"), f"/executions/{execution.id}"

    whole = await viewer.get(here)
    assert [state for state, _ in marks(whole)] == [s for s in ("pass", "fault", "fail", "fault") for _ in range(2)]
    assert "<b>e0</b>" in whole.text
    assert "&lt;img src=x&gt;" in whole.text
    assert HOSTILE not in whole.text
    filters = {"verdict=fail": "45", "agent=good@1": "0145"}
    filters |= {"verdict=fault&scenario=a-1": "23", "verdict=fault&scenario=a": "2367"}
    for query, slots in filters.items():
        assert [slot for _, slot in marks(await viewer.get(f"{here}?{query}"))] == list(slots)
    assert marks(await viewer.get(f"{here}?verdict=unjudged")) == []
    refused = await viewer.get(here, params={"scenario": "two words"})
    assert (refused.status_code, 'value="two words"' in refused.text) == (422, True)

    for size, expected in {3: [3, 1, 3, 1], 5: [4, 4]}.items():
        monkeypatch.setattr(grid, "SLOTS", size)
        pages = [await viewer.get(here)]
        while cursor := re.search(r"cursor=(\d+)", pages[-1].text):
            pages.append(await viewer.get(f"{here}?{cursor[0]}"))
        assert [len(marks(page)) for page in pages] == expected
        assert [mark for page in pages for mark in marks(page)] == marks(whole)

    assert "broken" in (await viewer.get(f"{here}/export")).text
    assert here in (await viewer.get("/executions?agent=good&verdict=")).text
    assert here not in (await viewer.get("/executions?verdict=pass")).text
    assert "Rejudge" not in whole.text
    for action in ("cancel", "retry", "rejudge", "delete"):
        assert (await viewer.send_form(f"{here}/{action}")).status_code == 403
    other_agents = await cluster.http.post("/executions", json={"experiment": "exp", "agents": ["good"]})
    await cluster.wait(other_agents.json()["id"])
    child = (await editor.send_form(f"{here}/rejudge")).headers["location"]
    await cluster.wait(child.rpartition("/")[2])
    assert f"/compare?base={execution.id}" in (await viewer.get(child)).text
    await editor.send_form(f"{here}/delete")
    assert (await viewer.get(here)).status_code == 404
