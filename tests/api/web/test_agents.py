"""Creating and editing a model agent, comparing its versions, and its labels."""

import pytest

from jurat_domain.refusals import NotFound
from tests.api.web.filling import click, press, words
from tests.support.projects import BOT, checked, project

EDIT = "/agents/bot/edit"
FULL = BOT | {
    "system": "Say good.\r\nAlways.",
    "revision": "r7",
    "parameters": {"temperature": 0.2},
    "tools": [{"name": "refund", "result": "done"}],
    "max_turns": 3,
    "sources": ["notes.txt"],
}


async def comparison_after(cluster, client, waiting):
    """Reload the page, as its Refresh header has a browser do."""
    if "Refresh" in waiting.headers:
        await cluster.wait(waiting.url.path.split("/")[2])
        waiting = await client.get(waiting.url, follow_redirects=True)
    assert waiting.url.path == "/compare", words(waiting)
    return words(waiting)


async def test_one_button_saves_runs_and_compares_and_the_old_version_runs_only_if_it_must(cluster, visitor, model):
    model.agent = lambda request: request.body["messages"][0]["content"]
    await cluster.apply(project(checked({"contains": "good"}), BOT | {"system": "Say bad."}))
    admin = await visitor()

    form = await click(admin, await admin.get("/agents/bot"), "Edit the prompt")
    shown = await comparison_after(
        cluster, admin, await press(admin, form, "Save, run and compare", system="Say good.")
    )
    assert "Base: bot@1New: bot@2 Pass rate0%100%" in shown
    assert len(model.calls("agent")) == 2

    form = await admin.get(EDIT)
    for _ in range(2):  # The second is a double click.
        waiting = await press(admin, form, "Save, run and compare", system="Say no.")
    assert "Base: bot@2New: bot@3 Pass rate100%0%" in await comparison_after(cluster, admin, waiting)
    assert len(model.calls("agent")) == 3
    assert "bot v3 0% ✗ fail" in words(await admin.get("/"))

    await admin.send_form("/experiments/exp/scenarios", prompt="More", expectation="Answers.")
    waiting = await press(admin, await admin.get(EDIT), "Save, run and compare", system="Say good.")
    assert "Base: bot@3New: bot@4" in await comparison_after(cluster, admin, waiting)
    assert len(model.calls("agent")) == 3 + 4


async def test_editing_takes_an_admin_keeps_the_rest_and_overwrites_no_colleague(cluster, visitor):
    (cluster.folder / "notes.txt").write_text("one")
    await cluster.apply(project([{"id": "s", "prompt": "Go", "expectation": "Goes."}], FULL, judge=None))
    admin, editor = await visitor(), await visitor("editor")
    first = await cluster.client.agent("bot")
    for path in (EDIT, "/agents-new"):
        answers = [await editor.get(path), await editor.send_form(path, id="x", model="openai/x")]
        assert [answer.status_code for answer in answers] == [403, 403]
    assert "Edit the prompt" not in (await editor.get("/agents/bot")).text

    mine, theirs, blank = await admin.get(EDIT), await admin.get(EDIT), await admin.get("/agents-new")
    for page, button, typed, cause in (
        (mine, "Save, run and compare", {}, "no judge"),
        (mine, "Only save", {"model": "sk-ant-api03-" + "Ab3dE6gH9jK2mN5pQ8sT" * 4}, "looks like a key"),
        (blank, "Create", {"id": "bot", "model": "openai/x"}, "is taken"),
    ):
        refused = await press(admin, page, button, system="Unsaved <b>", **typed)
        assert (refused.is_client_error, cause in words(refused), "Unsaved &lt;b&gt;" in refused.text) == (True,) * 3
    assert await cluster.client.agent("bot") == first

    await press(admin, theirs, "Only save", model="openai/other")
    second = await cluster.client.agent("bot")
    assert second.definition == first.definition.model_copy(update={"model": "openai/other"})
    assert (second.version, second.sources) == (2, first.sources)

    await press(admin, await admin.get(EDIT), "Only save", system="Theirs.")
    clash = await press(admin, mine, "Only save", system="Mine.")
    assert (clash.status_code, "Their version Theirs." in words(clash)) == (409, True)
    assert (await cluster.client.agent("bot")).version == 3
    await press(admin, clash, "Only save", **{"keep:system": "mine"})
    last = (await cluster.client.agent("bot")).definition
    assert (last.model, last.system, last.tools) == ("openai/other", "Mine.", first.definition.tools)


async def test_versions_show_what_differs_and_a_label_is_listed_and_removed(cluster, visitor):
    for content in ("one", "two"):
        (cluster.folder / "notes.txt").write_text(content)
        await cluster.apply(project(checked(), BOT | {"sources": ["notes.txt"]}))
    deployer, viewer = await visitor("deployer"), await visitor("viewer")
    assert "Since version 1: notes.txt changed" in words(await viewer.get("/agents/bot"))

    await cluster.client.label("bot@1", "prdo")
    await cluster.client.label("bot@2", "prod")
    assert "prdo · v1 prod · v2" in words(await viewer.get("/agents"))
    assert (await viewer.send_form("/agents/bot", remove="prdo")).status_code == 403
    await press(deployer, await deployer.get("/agents/bot"), "Remove")
    assert "prdo" not in (await viewer.get("/agents")).text
    with pytest.raises(NotFound, match="has no label 'prdo'; did you mean 'prod'"):
        await cluster.client.unlabel("bot", "prdo")

    await cluster.client.add_agent("exp", "bot@prod")
    await cluster.wait((await cluster.client.launch("exp", agents=["bot@prod"])).id)
    assert (await cluster.client.unlabel("bot", "prod")).version == 2
    (verdict,) = [each async for each in cluster.client.verdicts("exp", agent="bot@prod")]
    assert (verdict.verdict, verdict.stale_reasons) == ("pass", ["agent_changed"])
    assert "stale" in words(await viewer.get("/"))
