"""Scenarios that come from a table or from variables, in the API and the editor."""

import html
import re

import yaml

FIRST = "/experiments/shop/scenarios/first"
QUICK = {"id": "quick", "check": {"max_seconds": 5}}
TABLE = {"from": "cases.csv", "prompt": "{{ question }}"}
PROJECT = {"experiments": [{"id": "shop", "evaluations": [QUICK], "scenarios": [TABLE, {"id": "own", "prompt": "Hi"}]}]}


async def submit(editor, page, to=None, **fields):
    base = html.unescape(re.search(r'name="base" value="([^"]*)"', (await editor.get(page)).text)[1])
    return await editor.send_form(to or page, base=base, **fields)


async def test_the_editor_shows_a_tables_scenarios_and_never_flattens_them(cluster, visitor):
    (cluster.folder / "cases.csv").write_text("id,question\nfirst,Why?\nsecond,How?\n")
    await cluster.apply(PROJECT)
    editor = await visitor("editor")
    assert (await editor.get("/experiments/shop")).text.count("from the table cases.csv") == 2
    page = (await editor.get(FIRST)).text
    assert "made from the table cases.csv" in page and ">Save<" not in page and ">Delete<" not in page
    for refused in (await submit(editor, FIRST, prompt="Other"), await submit(editor, FIRST, f"{FIRST}/delete")):
        assert (refused.status_code, "change it there" in refused.text) == (422, True)

    await submit(editor, "/experiments/shop/scenarios/own", prompt="Hello")
    await editor.send_form("/experiments/shop/scenarios", prompt="Added")
    await cluster.client.import_table("more.csv", b"id,prompt,contains\nmore,More,a\n", experiment="shop")

    saved = await cluster.client.experiment("shop")
    assert [each.prompt for each in saved.scenarios] == ["Why?", "How?", "Hello", "Added", "More"]
    assert {each.evaluations[-1].id for each in saved.scenarios} == {"quick"}
    [exported] = yaml.safe_load(await cluster.client.export_experiment("shop"))["experiments"]
    assert (exported["evaluations"], exported["scenarios"][:2]) == ([QUICK], [TABLE, {"id": "own", "prompt": "Hello"}])


async def test_the_api_fills_variables_and_reads_no_file(cluster):
    async def apply(scenario):
        return await cluster.http.post(
            "apply", json={"experiments": [{"id": "e", "evaluations": [QUICK], "scenarios": [scenario]}]}
        )

    await apply({"id": "s{{ n }}", "vars": {"n": 1, "text": "{{ n }}"}, "prompt": "{{ text }}"})
    [saved] = (await cluster.client.experiment("e")).scenarios
    assert (saved.id, saved.prompt) == ("s1", "{{ n }}")

    refused = await apply({"from": str(cluster.folder / "cases.csv")})
    assert (refused.status_code, refused.json()["errors"][0]["path"]) == (
        422,
        ["experiments", 0, "scenarios", 0, "from"],
    )
