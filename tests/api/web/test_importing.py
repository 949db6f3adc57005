"""The import form, its review and its undo."""

import pytest

from jurat_domain.refusals import NotFound
from tests.api.web.filling import click, press, words
from tests.support.projects import BOT

TABLE = 'prompt,contains,never_call\r\n"Hi, you",Hi,\r\n'
LATE = {"name": "Late", "prompt": "Day 31?", "evaluations": [{"judging_instructions": "Does it answer?"}]}


async def test_pasted_csv_needs_no_model_is_reviewed_in_words_and_can_be_undone(cluster, visitor, model):
    editor = await visitor("editor")
    blank = await editor.get("/import")
    review = await press(editor, blank, "Import", id="shop", text=TABLE)
    assert "The pasted text was read as a table in CSV." in words(review)
    assert "Hi, you The answer contains “Hi”." in words(review)
    assert model.requests == []

    assert "The import is undone." in words(await press(editor, review, "Undo"))
    with pytest.raises(NotFound):
        await cluster.client.experiment("shop")
    assert "There is none yet" in words(await editor.get("/"))
    nightly = {"id": "n", "cron": "0 3 * * *", "experiments": ["shop"]}
    assert "there is no experiment" in (await cluster.http.post("/schedules", json=nightly)).text

    again = await press(editor, await editor.get("/import"), "Import", id="shop", text='prompt\tequals\n"Hi" you\t"Hi"')
    before = await cluster.client.experiment("shop")
    assert (before.scenarios[0].prompt, before.scenarios[0].evaluations[0].check.equals) == ('"Hi" you', '"Hi"')
    assert (await editor.send_form("/experiments/shop/undo", revision="1")).status_code == 409

    more = await press(editor, await editor.get("/experiments/shop/import"), "Import", text=TABLE, judge="openai/j")
    assert "has changed since this import" in words(await press(editor, again, "Undo"))
    await press(editor, more, "Undo")
    assert vars(await cluster.client.experiment("shop")) == vars(before) | {"revision": 4}


async def test_a_refused_import_keeps_its_file_and_a_pdf_is_called_a_pdf(cluster, visitor):
    editor = await visitor("editor")
    blank = await editor.get("/import")
    file = {"file": ("cases.csv", "prompt;expected\nПривет;Greets.\n".encode("utf-16"))}
    refused = await press(editor, blank, "Import", file, id="not an id")
    assert (refused.status_code, "Use cases.csv, which you chose before" in words(refused)) == (422, True)
    assert "nothing to import" in words(await press(editor, refused, "Import", id="shop", kept_name=None))
    assert "cases.csv was read as a table" in words(await press(editor, refused, "Import", id="shop"))
    assert (await cluster.client.experiment("shop")).scenarios[0].prompt == "Привет"

    refused = words(await press(editor, blank, "Import", {"file": ("plan.pdf", b"%PDF-1.7\n\xe2\xe3")}, id="plan"))
    assert ("plan.pdf: is a PDF" in refused, "you chose before" in refused) == (True, False)


async def test_an_imported_experiment_takes_its_model_as_judge_and_a_typed_agent_gets_a_verdict(
    cluster, visitor, model
):
    await cluster.apply({"agents": [BOT]})
    editor = await visitor("editor")
    model.writer = lambda _: {"scenarios": [LATE]}
    blank = await editor.get("/import")
    review = await press(editor, blank, "Import", id="late", text=TABLE, format="md", judge="openai/writer")
    assert "read as a document, by a model" in words(review)

    running = await press(editor, await click(editor, review, "Open the experiment"), "Launch", agents="bot")
    execution = await cluster.wait(running.url.path.rpartition("/")[2])
    assert execution.judge.model == "openai/writer"
    for path in ("/", "/experiments/late"):
        assert "bot v1 100% ✓ pass" in words(await editor.get(path))
    (verdict,) = [each async for each in cluster.client.verdicts("late")]
    assert (verdict.agent, verdict.verdict, verdict.stale) == ("bot", "pass", False)
    assert "has run since this import" in words(await press(editor, review, "Undo"))
