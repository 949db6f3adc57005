"""The run and compare pages, and the report."""

import re
from asyncio import to_thread

from hypothesis import given
from hypothesis import strategies as st
from playwright.async_api import expect

from jurat_api.web.excerpts import Limits, ShownStep, excerpt, pieces, quote_name
from jurat_domain.judging.evidence import cite
from jurat_domain.record import Said, ToolCall, ToolResult
from jurat_formats.saved_results import dump_results
from tests.scheduler.test_confirming import base_and_new
from tests.support.model import verdict
from tests.support.projects import JUDGE, asked, checked, project, said, script, used_tool

NASTY = "</script><img src=x onerror=alert(1)>"


@given(st.lists(st.tuples(st.integers(0, 19_999), st.integers(1, 2000)), max_size=6))
def test_each_quote_is_marked_whole_and_opened_once_however_they_overlap(spans):
    text = "".join(f"{n:04}😀" for n in range(4000))
    evidence = [cite([Said(type="message", text=text)], 0, start, start + length) for start, length in spans]
    cut = list(pieces(text, evidence))
    for passage in evidence:
        name = quote_name(passage)
        assert "".join(piece.text for piece in cut if name in piece.quotes) == text[passage.start : passage.end]
        assert sum(name in piece.opens for piece in cut) == 1


def test_a_page_is_bounded_and_holds_a_far_quote_with_its_call():
    record = [ToolCall(name="read"), ToolResult(text="x" * 100_000)] * 5000
    entries = excerpt(record, [cite(record, 7001, 50_000, 50_010)], Limits(200, 50_000))
    shown = [entry for entry in entries if isinstance(entry, ShownStep)]
    assert {0, 7000, 7001, 9999} <= {entry.position for entry in shown}
    assert sum(len(piece.text or "") for entry in shown for piece in entry.pieces) < 80_000
    assert sum(1 if isinstance(entry, ShownStep) else entry.steps for entry in entries) == len(record)


async def test_evidence_leads_to_a_far_and_folded_quote_and_a_label_takes_one_click(cluster, model, page, visitor):
    model.judge = lambda _: verdict("yes", ["the needle", f"needle {NASTY}"]) | {"reasoning": NASTY}
    steps = f"{said('Hm')!r} * 300 + {used_tool('read', '{}', f'@ the needle {NASTY} @')!r} + {said('Done')!r}"
    agent = script(f"import json; print(json.dumps({steps}).replace('@', 'hay ' * 3000))")
    run = await cluster.run_one(
        project(asked(NASTY, {"check": {"contains": "absent"}}), agent, judge=JUDGE | {"votes": 3})
    )
    await page.goto(f"/runs/{run.run_id}")
    assert await page.locator(".run-result h3").all_inner_texts() == ["e1", "e0"]
    await expect(page.get_by_text("3 of 3 votes passed")).to_be_visible()

    await page.locator(".passed > .run-evidence").last.click()
    await expect(page.locator(".run-current").first).to_be_in_viewport()
    assert "".join(await page.locator(".run-current").all_text_contents()) == f"needle {NASTY}"
    assert await page.locator("main img").count() == 0

    await page.locator(".passed").get_by_role("button", name="Wrong").click()
    await expect(page.get_by_text("Labelled wrong")).to_be_visible()
    assert (await cluster.client.run(run.run_id)).evaluation_results[0].label.right is False

    viewer = await visitor("viewer")
    assert "/label" not in (await viewer.get(f"/runs/{run.run_id}")).text
    assert (await viewer.send_form(f"/runs/{run.run_id}/evaluations/e0/label", label="right")).status_code == 403
    whole = await viewer.get(await page.get_by_text("Whole step as text").first.get_attribute("href"))
    assert (whole.headers["content-type"], whole.text.count("hay")) == ("text/plain; charset=utf-8", 6000)
    assert (await viewer.get(f"/runs/{run.run_id}/steps/999")).status_code == 404


async def test_a_comparison_shows_the_regression_its_runs_and_the_change(cluster, visitor):
    good, bad = script("print('yes')", "good"), script(f"print({NASTY!r})", "bad")
    both, (passed, failed) = await cluster.run(project(checked({"contains": "yes"}), good, bad))
    later, (worse,) = await cluster.run(project(checked({"contains": "yes"}), bad | {"id": "good"}))
    viewer = await visitor("viewer")
    for query, new in ((f"base={both.id}", failed), (f"base={both.id}&new={later.id}", worse)):
        text = (await viewer.get(f"/compare?{query}")).text
        assert re.findall(r'href="/runs/([\w-]+)"', text) == [new.run_id, passed.run_id, new.run_id]
        assert "-100.0 points" in text
        assert "<h3>command</h3>" in text
        assert NASTY not in text

    assert f'value="{later.id}" selected' in (await viewer.get(f"/compare?base={later.id}")).text
    refused = await viewer.get(f"/compare?base={both.id}&new_agent=nobody")
    assert (refused.is_client_error, 'value="nobody"' in refused.text) == (True, True)


async def test_the_report_works_as_a_lone_file(cluster, remote, page):
    scenarios = asked({"check": {"not_contains": "img"}})
    base, _ = await cluster.run(project(scenarios, script("print('Hi')")))
    (remote.folder / "b.json").write_bytes(dump_results([await cluster.client.outcomes(base.id)]))
    worse = remote.write(project(scenarios, script(f"print({NASTY!r})")))
    await to_thread(remote.json, "run", worse, "--baseline", "b.json", "--html", "report.html", code=1)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    await page.goto(address := (remote.folder / "report.html").as_uri())
    await page.locator(".run-evidence").click()
    await expect(page.locator(".run-current")).to_be_in_viewport()
    await expect(page.get_by_text("-100.0 points")).to_be_visible()
    assert requests == [address]
    assert await page.locator("img, form, a:not([href^='#'])").count() == 0


async def test_a_verdict_that_an_error_could_not_change_says_so(cluster, model, visitor):
    model.judge = lambda _: "No JSON."
    run = await cluster.run_one(project(asked("Is it kind?", {"check": {"contains": "never said"}})))
    page = (await (await visitor("viewer")).get(f"/runs/{run.run_id}")).text
    assert (run.verdict, "could not change this verdict" in page, "Not fully judged" in page) == ("fail", True, False)


async def test_the_compare_page_confirms_a_suspect_once(cluster, model, visitor, page):
    base, new, calls = await base_and_new(cluster, model, s0=99, s1=1)
    address = f"/compare?base={base.id}&new={new.id}"
    viewer = await visitor("viewer")
    assert ">Confirm<" not in (await viewer.get(address)).text
    assert (await viewer.send_form("/compare/confirm", base=base.id, new=new.id)).status_code == 403

    await page.goto(address)
    assert await page.inner_text("h1") == "exp: cannot tell yet. Failed, but not confirmed: s0, s1."
    await page.get_by_role("button", name="Confirm").dblclick()
    await page.get_by_role("heading", name="exp: regressed. Broke: s0. Flaky: s1.").wait_for()
    assert "polite: " in await page.inner_text(".compare-suspects")
    assert calls["s0"] == 12
    await page.get_by_role("link", name="See them").click()
    await page.locator("tbody a").first.click()
    assert "only confirm suspects" in await page.inner_text("main")


async def test_a_button_promotes_a_failed_run_and_a_viewer_has_none(cluster, page, visitor):
    run = await cluster.run_one(project(checked({"contains": "absent"})))
    for heading in ("Regression test added", "This run has a regression test already"):
        await page.goto(f"/runs/{run.run_id}")
        await page.get_by_role("button", name="Promote to a regression test").click()
        await expect(page.get_by_role("heading", name=heading)).to_be_visible()
    [scenario] = (await cluster.client.experiment("regressions")).scenarios
    await expect(page.get_by_role("link", name=scenario.id)).to_be_visible()
    assert "Promote" not in (await (await visitor("viewer")).get(f"/runs/{run.run_id}")).text


def test_a_diff_is_coloured_by_line_and_keeps_its_quotes_whole():
    diff = "The agent changed 1 file.\n--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n same\n-old\n+new"
    after = ToolCall(name="after", arguments={"command": "sh a", "files_changed_by_agent": ["a"]}, by_jurat=True)
    record = [ToolCall(name="diff", by_jurat=True), ToolResult(text=diff, by_jurat=True), after]
    _, shown, line = excerpt(record, [cite(record, 1, len(diff) - 7)], Limits(200, 50_000))
    assert [piece.tone for piece in shown.pieces] == ["", "file", "note", "", "removed", "removed", "added"]
    assert "".join(piece.text for piece in shown.pieces if piece.quotes) == "ld\n+new"
    assert line.warnings == [("The agent changed files that this line uses", ["a"])]
