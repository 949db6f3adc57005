"""The editor and import pages."""

import html
import json
import re

import pytest

from jurat_api.web.editing import scenario_fields, scenario_from
from jurat_api.web.merging import EditConflict, Form
from jurat_domain.scenario import Scenario

HOSTILE = '</textarea><script>alert("x")</script>'
REFUND = {
    "id": "refund",
    "prompt": "\nRefund order A-1042.\r\nIt came broken.",
    "turns": ["Thanks."],
    "evaluations": [
        {"id": "tone", "judging_instructions": "Is the agent polite?", "weight": 2.5},
        {"id": "paid", "check": {"tool_called": "refund", "arguments": {"order": "A-1042"}}},
    ],
}
BOT = {"id": "bot", "kind": "model", "model": "openai/bot", "system": "You refund within 30 days."}
PROJECT = {"agents": [BOT], "experiments": [{"id": "shop", "judge": {"model": "openai/j"}, "scenarios": [REFUND]}]}
EDITOR = "/experiments/shop/scenarios/refund"
SAVED = Scenario.model_validate(REFUND)
SHOWN = scenario_fields(SAVED)
DRAG = "text => { const drag = new DataTransfer(); drag.items.add(new File([text], 'cases.csv')); return drag }"


def save(saved, base, **typed):
    return scenario_from(saved, Form.read({"base": json.dumps(base), **typed}).merged(scenario_fields(saved)))


def base_of(response):
    return html.unescape(re.search(r'name="base" value="([^"]*)"', response.text)[1])


def test_a_form_sent_back_with_crlf_changes_nothing():
    assert save(SAVED, SHOWN, **{name: text.replace("\n", "\r\n") for name, text in SHOWN.items()}) == SAVED


@pytest.mark.parametrize("kind", ["tool_not_called", "not_contains", "matches", "command_succeeded"])
@pytest.mark.parametrize("end", [" ", "\n", " \r\n\r\n"])
def test_white_space_around_a_typed_check_is_dropped(kind, end):
    added = save(SAVED, SHOWN, **{"+/kind": kind, "+/text": f"issue_refund{end}"}).evaluations[-1]
    assert getattr(added.check, kind) == "issue_refund"


def test_within_is_shown_kept_and_changed_without_touching_the_text():
    saved = Scenario(id="s", evaluations=[{"id": "e", "check": {"not_contains": "Dr ", "within": "final"}}])
    shown = scenario_fields(saved)
    assert (shown["e/within"], shown["e/options"]) == ("final", "")

    def after(**typed):
        return save(saved, shown, **{f"e/{name}": text for name, text in typed.items()}).evaluations[0].check

    assert vars(after(text="Mr\r\nX\r\n")) == {"not_contains": "Mr\nX", "ignore_case": False, "within": "final"}
    assert vars(after(options='{"ignore_case": true}')) == {
        "not_contains": "Dr ",
        "ignore_case": True,
        "within": "final",
    }
    assert (after(within="").within, after(within="messages").within) == ("all", "messages")
    assert after(kind="contains").contains == "Dr"


@pytest.mark.parametrize(
    ("check", "text"),
    [
        ({"contains_any": ["30 days, or so", "[1]"]}, "30 days, or so\n[1]"),
        ({"contains_all": ["Dr ", "a\nb"]}, '["Dr ", "a\\nb"]'),
        ({"retrieved": ["a.md"], "min_recall": 50}, "a.md"),
        ({"number": 59.9, "tolerance": "1%"}, "59.9"),
        ({"json_path": "$.paid", "value": False}, "$.paid"),
    ],
)
def test_a_check_typed_as_the_editor_shows_it_is_the_same_check(check, text):
    saved = Scenario(id="s", evaluations=[{"id": "e", "check": check}])
    shown = scenario_fields(saved)
    typed = {f"+/{name}": shown[f"e/{name}"] for name in ("kind", "text", "options")}
    assert shown["e/text"] == text
    assert save(saved, shown, **typed).evaluations[1].check == saved.evaluations[0].check


async def test_the_editor_offers_within_for_forbidden_text_alone(cluster, page):
    await cluster.apply(PROJECT)
    await page.goto(EDITOR)
    within = page.locator("[name='paid/within']")
    assert not await within.is_visible()
    await page.select_option("[name='paid/kind']", "not_contains")
    await within.select_option("messages")
    await page.get_by_role("group", name="Evaluation paid").locator("[name='paid/options']").fill("")
    await page.fill("[name='paid/text']", "SAVE90 \n")
    await page.get_by_role("button", name="Save").click()
    await page.get_by_text("Saved.").wait_for()
    check = (await cluster.client.experiment("shop")).scenarios[0].evaluations[1].check
    assert (check.not_contains, check.within, await within.input_value()) == ("SAVE90", "messages", "messages")


def test_changes_to_different_fields_and_two_additions_all_land():
    added = {"+/kind": "contains", "+/text": "sorry"}
    both = save(save(SAVED, SHOWN, **{"tone/weight": "4"}, **added), SHOWN, **{"tone/text": "Says sorry?"}, **added)
    assert [each.id for each in both.evaluations] == ["tone", "paid", "sorry", "sorry-2"]
    assert (both.evaluations[0].weight, both.evaluations[0].judging_instructions) == (4, "Says sorry?")


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("keep", ["mine", "theirs"])
def test_a_removal_that_meets_a_change_is_chosen(order, keep):
    first, second = [{"tone/remove": "on"}, {"tone/weight": "4"}][::order]
    theirs = save(SAVED, SHOWN, **first)
    with pytest.raises(EditConflict) as conflict:
        save(theirs, SHOWN, **second)
    form = conflict.value.form
    result = save(theirs, form.base, **form.typed, **{"keep:tone/remove": keep})
    wanted = theirs if keep == "theirs" else save(SAVED, SHOWN, **second)
    assert {e.id: e for e in result.evaluations} == {e.id: e for e in wanted.evaluations}


@pytest.mark.parametrize(("keep", "check"), [("mine", {"contains": "shipped"}), ("theirs", {"not_contains": "sorry"})])
@pytest.mark.parametrize("their_text", [{"e/text": "sorry"}, {}])
def test_the_kind_and_the_text_of_a_check_merge_as_one(keep, check, their_text):
    saved = Scenario(id="s", evaluations=[{"id": "e", "check": {"contains": "x" if their_text else "sorry"}}])
    shown = scenario_fields(saved)
    theirs = save(saved, shown, **{"e/kind": "not_contains"} | their_text)
    with pytest.raises(EditConflict) as conflict:
        save(theirs, shown, **{"e/text": "shipped"})
    form = conflict.value.form
    assert form.conflicts == ("e/text",)
    [result] = save(theirs, form.base, **form.typed, **{"keep:e/text": keep}).evaluations
    assert result.check.model_dump(exclude_defaults=True) == check


async def test_saving_a_deleted_scenario_keeps_what_the_form_does_not_show(cluster, visitor):
    nothing = {"id": "nothing", "check": {"json_path": "$.a", "value": None}}
    whole = REFUND | {
        "expectation": "Refunds.",
        "min_confidence": 0.8,
        "evaluations": [*REFUND["evaluations"], nothing],
    }
    await cluster.apply({"experiments": [{"id": "shop", "scenarios": [whole, REFUND | {"id": "other"}]}]})
    editor = await visitor("editor")
    base = base_of(await editor.get(EDITOR))
    await editor.send_form(f"{EDITOR}/delete", base=base)
    typed = {name: text for name, text in json.loads(base).items() if name != "stored"} | {"name": "Mine"}
    warned = await editor.send_form(EDITOR, base=base, **typed)
    await editor.send_form("/experiments/shop/scenarios", base=base_of(warned), **typed)
    saved = (await cluster.client.experiment("shop")).scenarios[-1]
    assert saved.model_dump() == Scenario(**whole, name="Mine").model_dump()


async def test_forms_hold_roles_and_keep_what_was_typed(cluster, visitor, model):
    await cluster.apply(PROJECT)
    editor, viewer = await visitor("editor"), await visitor("viewer")
    assert ">Save<" not in (await viewer.get(EDITOR)).text
    for path in ("/new", "/import", EDITOR, f"{EDITOR}/delete", "/experiments/shop/generate"):
        assert (await viewer.send_form(path)).status_code == 403

    base = base_of(await editor.get(EDITOR))
    for path, fields, cause in (
        (
            EDITOR,
            {"base": base, "prompt": HOSTILE, "tone/weight": "heavy"},
            "Evaluation tone, Weight: should be a number<",
        ),
        ("/new", {"id": "shop", "prompt": "Hi", "expectation": HOSTILE}, "is taken"),
        ("/new", {"id": "new", "prompt": " ", "expectation": HOSTILE}, "Prompt: is empty"),
        (EDITOR, {"base": base, "name": HOSTILE, "+/kind": "contains", "+/weight": "2"}, "New evaluation: needs"),
        (EDITOR, {"base": base, "name": HOSTILE, "tokens": "0"}, "Token budget of a run: should be more than 0"),
        (EDITOR, {"base": base, "name": HOSTILE, "paid/options": '{"times": "x"}'}, "as JSON: &#34;times&#34; should"),
        ("/experiments/shop/edit", {"context": HOSTILE, "agents": "nobody"}, "nobody"),
        ("/import", {"id": "shop", "text": HOSTILE}, "is taken"),
    ):
        refused = await editor.send_form(path, **fields)
        assert refused.is_client_error
        assert (cause in refused.text, HOSTILE in refused.text, "alert(&#34;x" in refused.text) == (True, False, True)

    settings = base_of(await editor.get("/experiments/shop/edit"))
    await editor.send_form("/experiments/shop/edit", base=settings, agents="bot")
    await editor.send_form("/experiments/shop/edit", base=settings, repetitions="3")
    await editor.send_form("/experiments/shop/scenarios", name="Late", expectation="Declines.")
    table = {"file": ("cases.csv", b"id,prompt,expectation\nhello,Hi,Greets.\n")}
    assert (
        "Saved 1 new" in (await editor.post("/experiments/shop/import", data={"csrf": editor.csrf}, files=table)).text
    )
    model.writer = lambda _: {"evaluations": [{"name": "Sum", "judging_instructions": "Is the sum named?"}]}
    assert "Saved 1 new" in (await editor.send_form("/experiments/shop/import?scenario=refund", text="The sum.")).text
    assert (await editor.send_form(f"{EDITOR}/delete", base=base)).status_code == 409
    await editor.send_form(f"{EDITOR}/delete", base=base_of(await editor.get(EDITOR)))
    assert "deleted this scenario" in (await editor.send_form(EDITOR, base=base, name="Mine")).text
    shop = await cluster.client.experiment("shop")
    assert (shop.agents, shop.repetitions, [s.id for s in shop.scenarios]) == (["bot"], 3, ["late", "hello"])
    assert (await editor.send_form("/new", id="new", prompt="Hi", expectation="Greets.")).status_code == 303
    assert "Standing verdicts" in (await editor.get("/experiments/new")).text
    model.writer = lambda _: {"scenarios": [{"kind": "edge", "prompt": "Day 31?", "expectation": "Declines."}]}
    assert "Day 31?" in (await editor.send_form("/experiments/new/generate", agent="bot", judge="openai/w")).text


async def test_the_import_form_takes_columns_and_an_encoding_and_the_review_shows_the_columns(cluster, visitor):
    editor = await visitor("editor")
    table = {"file": ("cases.csv", "ask,right,owner\nПривет,Greets.,Aya\n".encode("cp1251"))}
    fields = {"csrf": editor.csrf, "id": "new", "columns": "ask=prompt\r\nright = expectation\r\n"}
    assert "such as cp1252" in (await editor.post("/import", data=fields, files=table)).text
    review = (await editor.post("/import", data=fields | {"encoding": "cp1251"}, files=table)).text
    for column, role in (("ask", "prompt"), ("right", "expectation"), ("owner", "unused")):
        assert f'{column} <span class="tag">{role}</span>' in review
    assert (await cluster.client.experiment("new")).scenarios[0].prompt == "Привет"


async def test_the_second_of_two_editors_chooses_then_imports_a_text_and_a_dropped_file(cluster, visitor, page, model):
    await cluster.apply(PROJECT)
    await page.goto(EDITOR)
    assert "judges style" in await page.inner_text(".editor-hint")
    await (await visitor("editor")).send_form(EDITOR, base=json.dumps(SHOWN), name="Theirs", tokens="900")
    await page.fill("[name=name]", "Mine")
    await page.get_by_role("button", name="Save").click()
    assert await page.inner_text(".editor-conflict pre") == "Theirs"
    await page.get_by_label("Keep mine").check()
    await page.get_by_role("button", name="Save").click()
    await page.get_by_text("Saved.").wait_for()
    saved = (await cluster.client.experiment("shop")).scenarios[0]
    assert saved == Scenario.model_validate(REFUND | {"name": "Mine", "budget": {"tokens": 900}})

    question = {"name": "Declines", "judging_instructions": "Does the agent decline?"}
    late = {"name": "Late return", "prompt": "Can I return this after 40 days?", "evaluations": [question]}
    model.writer = lambda _: {"scenarios": [late, late]}
    await page.goto("/new")
    await page.get_by_role("link", name="From a document").click()
    for name, text in {"id": "returns", "judge": "openai/writer", "text": "Zanzibar: no late returns."}.items():
        await page.fill(f"[name={name}]", text)
    await page.get_by_role("button", name="Import").click()
    await page.get_by_text("Saved 1 new scenario").wait_for()
    assert "a repeat of" in await page.inner_text(".notice")
    assert b"Zanzibar" not in await cluster.stored_bytes()

    await page.goto("/experiments/returns/import")
    dragged = await page.evaluate_handle(DRAG, "prompt,expectation\nHi,Greets.\nBye,Waves.\n")
    await page.dispatch_event("[name=text]", "drop", {"dataTransfer": dragged})
    await page.get_by_role("button", name="Import").click()
    await page.get_by_text("Saved 2 new scenarios").wait_for()


async def test_the_editor_offers_the_check_that_a_question_amounts_to(cluster, visitor):
    asked = REFUND | {"evaluations": [{"id": "said", "judging_instructions": 'Does the reply contain "a<b"?'}]}
    await cluster.apply(PROJECT | {"experiments": [{"id": "shop", "scenarios": [asked]}]})
    shown = await (await visitor("editor")).get(EDITOR)
    assert "<code>check: {contains: &#34;a&lt;b&#34;}</code>" in shown.text
