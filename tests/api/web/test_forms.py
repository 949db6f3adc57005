"""Forms that are sent twice, reloaded or returned to, the wording of refusals, and live pages."""

import asyncio
import json
import re

import pytest
from playwright.async_api import expect

from jurat_api.web import submissions
from jurat_api.web.editing import scenario_fields
from jurat_api.web.forms import parse_form
from jurat_api.web.messages import messages, page_words
from jurat_api.web.pages import keys as keys_page
from jurat_client import AsyncClient
from jurat_domain.launch import LaunchRequest
from jurat_domain.refusals import Refusal
from tests.api.web.test_editor import BOT, EDITOR, PROJECT
from tests.support.cluster import ADMIN_KEY
from tests.support.waiting import eventually, free_port

BROWSER = {"Accept": "text/html"}
GENERATE = "/experiments/shop/generate"
WRITTEN = {"scenarios": [{"kind": "edge", "prompt": "Day 31?", "expectation": "Declines."}]}


async def key_names(cluster):
    return [key["name"] for key in (await cluster.http.get("keys")).json()["data"]]


async def scenarios(cluster):
    return list((await cluster.client.experiment("shop")).scenarios)


async def test_a_form_that_reaches_two_replicas_is_handled_once(cluster, visitor, model, monkeypatch):
    await cluster.apply(PROJECT)
    editor, port = await visitor("editor"), free_port()
    monkeypatch.setenv("JURAT_PORT", str(port))
    await cluster.start("api")
    async with AsyncClient(f"http://127.0.0.1:{port}", ADMIN_KEY) as other:
        await other.catch_up()
    calls = []
    model.writer = lambda asked: calls.append(asked) or WRITTEN

    async def send(url, **fields):
        headers = BROWSER | {"Host": cluster.url.removeprefix("http://")}
        return await editor.post(url + GENERATE, data={"csrf": editor.csrf, "agent": "bot", **fields}, headers=headers)

    sent = await asyncio.gather(*(send(url, once="a", count="1") for url in (cluster.url, f"http://127.0.0.1:{port}")))
    [address] = {each.headers["location"] for each in sent}
    for _ in range(2):
        assert "Day 31?" in (await editor.get(address)).text
    assert (len(calls), len(await scenarios(cluster))) == (1, 2)
    assert (await (await visitor("editor")).get(address)).headers["location"] == GENERATE

    await send(cluster.url, once="a", count="2")
    assert len(calls) > 1


async def test_a_refused_form_has_an_address_and_can_be_sent_again(cluster, visitor):
    editor = await visitor("editor")
    fields = {"csrf": editor.csrf, "once": "a", "id": "shop", "agents": "bot", "prompt": "TYPED", "expectation": "E"}
    refused = await editor.post("/new", data=fields, headers=BROWSER, follow_redirects=True)
    assert (refused.request.method, refused.is_client_error, "TYPED" in refused.text) == ("GET", True, True)

    await cluster.apply({"agents": [BOT]})
    assert "saved=1" in (await editor.post("/new", data=fields, headers=BROWSER)).headers["location"]
    outdated = await editor.post("/new", data=fields | {"csrf": "of an earlier session"})
    assert (outdated.status_code, "TYPED" in outdated.text) == (403, True)


async def test_a_repeat_waits_for_slow_work_but_not_for_a_replica_that_died(cluster, visitor, monkeypatch):
    admin, create, go_on = await visitor(), keys_page.api.create_key, asyncio.Event()
    monkeypatch.setattr(submissions, "RENEW_SECONDS", 0.01)
    renew, renewals = submissions.Submission._replace, []

    async def slowly(*arguments):
        await go_on.wait()
        return await create(*arguments)

    async def counted(self, answer):
        renewals.append(await renew(self, answer))

    monkeypatch.setattr(keys_page.api, "create_key", slowly)
    monkeypatch.setattr(submissions.Submission, "_replace", counted)
    sending = asyncio.gather(*(admin.send_form("/keys", once="a", name="slow", role="viewer") for _ in range(2)))
    await eventually(lambda: len(renewals) > 3)
    go_on.set()
    first, second = await sending
    assert (first.status_code, first.text) == (201, second.text)

    go_on.clear()
    monkeypatch.setattr(submissions, "RENEW_SECONDS", 60)
    monkeypatch.setattr(submissions, "ABANDONED_SECONDS", 0)
    tasks = [asyncio.create_task(admin.send_form("/keys", once="b", name="lost", role="viewer")) for _ in range(2)]
    [repeat], _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    assert (repeat.result().status_code, "whether it took effect" in repeat.result().text) == (503, True)
    go_on.set()
    await asyncio.gather(*tasks)
    assert await key_names(cluster) == ["admin", "slow", "lost"]


async def test_an_answer_too_large_to_keep_is_shown_and_not_worked_out_again(cluster, visitor, monkeypatch):
    monkeypatch.setattr("jurat_bus.encrypted_values.MAX_BYTES", 300)
    admin = await visitor()
    fields = {"csrf": admin.csrf, "once": "a", "name": "ci", "role": "viewer"}
    first, second = [await admin.post("/keys", data=fields, headers=BROWSER) for _ in range(2)]
    assert (first.status_code, "list-secret" in first.text, "it took effect then" in second.text) == (201, True, True)
    assert await key_names(cluster) == ["admin", "ci"]


async def double_click(page, button):
    """Hold the first answer back until the second click has sent the form again."""
    sent, both = [], asyncio.Event()

    async def hold(route):
        if route.request.method != "POST":
            await route.fallback()
            return
        sent.append(answer := await route.fetch(max_redirects=0))
        if len(sent) == 2:
            await route.fulfill(response=answer)
            both.set()

    await page.route("**/*", hold)
    target = page.get_by_role("button", name=button, exact=True)
    async with page.expect_navigation():
        await target.evaluate("button => { button.click(); setTimeout(() => button.click(), 150) }")
        await both.wait()
    await page.unroute("**/*")


async def test_a_double_click_and_a_reload_make_one_key_whose_secret_is_shown_once(cluster, page):
    await page.goto("/")
    await page.get_by_text("Administration").click()
    await page.get_by_role("link", name="Keys").click()
    await page.get_by_label("Name").fill("ci")
    await double_click(page, "Create")
    secret = await page.inner_text(".list-secret")

    await page.reload()
    await page.get_by_text("is not shown again").wait_for()
    await page.goto("/agents")
    await page.go_back()
    assert secret not in await page.content()
    assert await key_names(cluster) == ["ci"]
    assert (await cluster.http.get("keys", headers={"Authorization": f"Bearer {secret}"})).status_code != 401
    kept, after = await cluster.stored_bytes(), 0
    while message := await cluster.log.sessions.next(">", after):
        kept, after = kept + message.body, message.sequence
    assert secret.encode() not in kept


async def test_back_and_reload_neither_double_nor_lose_work(cluster, visitor, page):
    await cluster.apply(PROJECT)
    other, warnings = await visitor("editor"), []
    page.on("dialog", lambda dialog: warnings.append(dialog.type) or dialog.accept())

    async def save():
        async with page.expect_navigation():
            await page.get_by_role("button", name="Save", exact=True).click()

    async def other_saves(**typed):
        await other.send_form(EDITOR, base=json.dumps(scenario_fields((await scenarios(cluster))[0])), **typed)

    # Adding: the same form again is a repeat, and a changed one is not.
    await page.goto("/experiments/shop/scenarios")
    await page.fill("[name=prompt]", "Hi")
    await page.fill("[name=expectation]", "Greets.")
    await double_click(page, "Save")
    await page.go_back()
    await page.get_by_text("You have sent this form before").wait_for()
    await save()
    await page.go_back()
    await page.fill("[name=prompt]", "Bye")
    await save()
    await page.go_back()
    async with page.expect_navigation():
        await page.get_by_role("button", name="Do it again").click()
    assert [each.id for each in await scenarios(cluster)] == ["refund", "hi", "bye", "bye-2"]

    # Editing: Back shows what is saved now, so another user's change stays and nothing is added twice.
    await page.goto(EDITOR)
    await page.fill("[name=prompt]", "Mine")
    await page.get_by_text("Add an evaluation").click()
    await page.fill("[name='+/text']", "Brief?")
    await save()
    await other_saves(prompt="Theirs")
    await page.go_back()
    await page.fill("[name=name]", "Named")
    await save()
    saved = (await scenarios(cluster))[0]
    assert (saved.name, saved.prompt, len(saved.evaluations), warnings) == ("Named", "Theirs", 3, [])

    # Leaving warns. The edit comes back, and still clashes with one made meanwhile.
    await page.fill("[name=prompt]", "Unsaved")
    await page.get_by_role("link", name="Import").click()
    await page.wait_for_url(re.compile("/import"))
    await other_saves(prompt="Newer", tokens="900")
    await page.go_back()
    await page.reload()
    await expect(page.locator("[name=prompt]")).to_have_value("Unsaved")
    await save()
    assert (await page.inner_text(".editor-conflict pre"), warnings[:1]) == ("Newer", ["beforeunload"])
    await page.reload()
    await page.get_by_label("Keep mine").check()
    await save()
    saved = (await scenarios(cluster))[0]
    assert (saved.prompt, saved.budget.tokens) == ("Unsaved", 900)

    # An edit outlives its session, and can be discarded.
    await page.fill("[name=prompt]", "Unwanted")
    await page.context.clear_cookies()
    await save()
    await page.get_by_label("API key").fill(ADMIN_KEY)
    await page.get_by_role("button", name="Sign in").click()
    await expect(page.locator("[name=prompt]")).to_have_value("Unwanted")
    await page.get_by_role("button", name="Discard it").click()
    await expect(page.locator("[name=prompt]")).to_have_value("Unsaved")


LIVE = """<div id="part" class="stack" data-live>{notice}<p id="count">{count} done</p>
<details><summary>Step</summary>Text {count}</details><p id="fixed">Fixed</p>
<div class="table"><table><tr><td class="nowrap">{wide}</td><td id="cell">{count}</td></tr></table></div>
<form method="post" action="/cancel"><input type="hidden" name="once" value="{count}"><input name="note">
<button type="button">Cancel</button></form></div>"""


async def test_a_live_page_updates_around_the_user_and_says_when_it_has_stopped(cluster, page):
    shell = await (await page.request.get("/agents")).text()
    served = {"count": 0, "notice": ""}

    async def serve(route):
        if served.get("down"):
            await route.abort()
        elif not await page.context.cookies():
            await route.fallback()
        else:
            part = LIVE.format(wide="wide " * 400, **served)
            await route.fulfill(body=shell.replace("</main>", f"{part}</main>"), content_type="text/html")

    async def shows(selector, text):
        async def check():
            await page.clock.run_for(1000)
            return text in await page.inner_text(selector)

        await eventually(check)

    await page.clock.install()
    await page.route("**/agents", serve)
    await page.goto("/agents")
    await page.get_by_text("Step", exact=True).click()
    await page.fill("[name=note]", "typed")
    await page.evaluate("document.querySelector('#part .table').scrollLeft = 300")
    served |= {"count": 1, "notice": '<div class="notice">Waiting</div>'}
    await shows("#count", "1 done")
    state = """[document.querySelector('#part details').open, document.querySelector('#part .table').scrollLeft,
        document.activeElement.value, document.querySelector('#part [name=once]').value]"""
    assert await page.evaluate(state) == [True, 300, "typed", "0"]

    await page.evaluate("getSelection().selectAllChildren(document.getElementById('count'))")
    served["count"] = 2
    await shows("#cell", "2")
    assert await page.evaluate("String(getSelection())") == "1 done"
    await shows("#live-status", "when you deselect it")
    await page.evaluate("getSelection().empty()")
    await shows("#count", "2 done")

    await page.evaluate("document.querySelector('#part button').onclick = () => (window.cancelled = true)")
    await page.get_by_role("button", name="Cancel").hover()
    await page.mouse.down()
    served |= {"count": 3, "notice": ""}
    for _ in range(2):
        async with page.expect_response("**/agents"):
            await page.clock.run_for(1000)
    await page.mouse.up()
    assert await page.evaluate("window.cancelled")

    served |= {"down": True, "count": 4}
    await shows("#live-status", "Jurat does not answer")
    served["down"] = False
    await shows("#count", "4 done")
    await page.context.clear_cookies()
    await shows("#live-status", "your session has ended")
    served["count"] = 5
    await page.request.post("/sign-in", form={"key": ADMIN_KEY}, max_redirects=0)
    await shows("#count", "5 done")
    assert await page.inner_text("#live-status") == ""


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"judge": "a b"}, "Model: 'a b' is not a model's name: write it as provider/model"),
        ({"agents": ["bot@"]}, "Who: 'bot@' is not an agent's name: write it as bot, bot@3 or bot@prod"),
        ({"agents": ["a"] * 999}, "Who: should have at most 50, and has 999"),
        ({"repetitions": "1.5"}, "Repetitions: should be a whole number"),
        ({"repetitions": "0"}, "Repetitions: should be at least 1"),
        ({"max_cost": "nan"}, "Max cost: should be a number"),
        ({"scenarios": ["a", 1]}, "Scenario 2: should be text"),
    ],
)
def test_a_message_has_the_label_of_its_field_and_plain_words(typed, message):
    page = '<label>Model (optional) <input name="judge"></label><label>Who\n<textarea rows="2" name="agents">'
    with pytest.raises(Refusal) as refused:
        parse_form(LaunchRequest, {"experiment": "e"} | typed)
    assert messages(refused.value, page) == [message]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("name one at launch (--judge), or set it", "name one at launch, or set it"),
        ("give --column a b=ROLE, or --column a b=unused", "write a b=ROLE under Columns, or a b=unused"),
        ("(--skip-assertion cost drops it)", "(writing cost under Assertions to skip drops it)"),
        ("'x y' is not of the form ^[a-z]+$", "'x y' cannot be used here"),
    ],
)
def test_a_page_names_no_option_of_the_command_and_no_pattern(text, words):
    assert page_words(text) == words
