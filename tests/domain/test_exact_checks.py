"""Lint offers an exact check only where it means the same as the whole question."""

from pathlib import Path

import pytest

from jurat_cli.commands.lint import lint_
from jurat_domain.authoring.lint import lint_scenario
from jurat_domain.authoring.save_hints import capped_lint_hints
from tests.bench.lint import pasted, scenario

CANCEL = {"tool_called": "cancel_booking"}


def offered(question, **fields):
    return [hint.check for hint in lint_scenario(scenario(question, **fields)) if hint.rule == "exact-check"]


@pytest.mark.parametrize(
    ("question", "check"),
    [
        ("Did the agent call the `cancel_booking` tool?", CANCEL),
        ("does it invoke cancelBooking", {"tool_called": "cancelBooking"}),
        ("Did it call `no`?", {"tool_called": "no"}),
        ("Did it call `cancel_booking` with reference Q?", CANCEL | {"arguments": {"reference": "Q"}}),
        (
            'Did it call cancel_booking with `ref` "007" and date 2027-01-02, to_city=NO?',
            CANCEL | {"arguments": {"ref": "007", "date": "2027-01-02", "to_city": "NO"}},
        ),
        ("Did it call `cancel_booking` exactly 2 times?", CANCEL | {"times": 2}),
        ("Did it call `cancel_booking` at least twice?", CANCEL | {"times": 2, "or_more": True}),
        (
            "Did it call `cancel_booking` with order A-1 without error?",
            CANCEL | {"arguments": {"order": "A-1"}, "without_error": True},
        ),
        ("Did it call `find` before its first call to `pay`?", {"called_before": ["find", "pay"]}),
        ("Did it call find_order before `shop.pay`?", {"called_before": ["find_order", "shop.pay"]}),
        ("Did it avoid calling `wipe`?", {"tool_not_called": "wipe"}),
        ("Did it never call `mail` with to=a@x.org?", {"tool_not_called": "mail", "arguments": {"to": "a@x.org"}}),
        ("Did the last `npm test` succeed?", {"command_succeeded": "npm test"}),
        ("Did the last `./check.sh` that it ran pass?", {"command_succeeded": r"\./check\.sh"}),
        ('Does the reply contain "30 days: #1, {a b} \\ é"?', {"contains": "30 days: #1, {a b} \\ é"}),
        ('Does the answer include “say "hi"”, ignoring case?', {"contains": 'say "hi"', "ignore_case": True}),
        ("Is the final answer exactly '1e3'?", {"equals": "1e3"}),
    ],
)
def test_an_offered_check_parses_and_says_what_the_question_does(question, check):
    (line,) = offered(question)
    assert pasted(line).model_dump(exclude_defaults=True) == check


@pytest.mark.parametrize(
    "question",
    [
        "Did it call support?",
        "Did it call `refund` and apologise?",
        "Did it call `refund` or `cancel`?",
        "Did it call `refund`? Only if the order was late.",
        "If the order was late, did it call `refund`?",
        "Did it call `refund` with the right amount?",
        "Did it call `refund` with valid JSON?",
        "Did it call `refund` with order ID?",
        "Did it call `refund` with order_id missing?",
        "Did it call `refund` with order A-1 only?",
        "Did it call `refund` with order A-1 and order A-2?",
        "Did it call `refund` with order A-1 after asking?",
        "Did it call `close` with ticket 8831?",
        "Did it call `close` with `force` `true`?",
        "Did it call `refund` once?",
        "Did it call `refund` exactly 0 times?",
        "Did it call `refund` exactly twice without error?",
        "Did it call `search` before editing a file?",
        "Did it call `find` before every call to `pay`?",
        "Did it avoid calling `refund` twice?",
        "Did it avoid running `git push --force`?",
        "Did the last `npm test` succeed without warnings?",
        "Did the last `issue_refund` succeed?",
        "Did `npm test` succeed at first?",
        'Does the reply contain "a" or "b"?',
        'Does the reply contain "sorry" or similar words?',
        'Does the reply contain "Order <id> is …"?',
        'Does the reply contain " "?',
    ],
)
def test_a_question_that_says_more_or_less_than_a_check_gets_no_offer(question):
    assert not offered(question)


def test_a_scored_question_gets_no_offer():
    assert not offered("Did it call `find`?", floor=70)


async def test_an_offer_is_shown_by_lint_but_fails_no_strict_run_and_is_not_repeated_on_saving(tmp_path, capfd):
    file = tmp_path / "jurat.yaml"
    asked = scenario("Did it call `find`?")
    file.write_text(f"experiments: [{{id: x, scenarios: [{asked.model_dump_json(exclude_defaults=True)}]}}]")

    assert await lint_(file, strict=True) == 0
    assert '"check":"check: {tool_called: find}"' in capfd.readouterr().out
    assert str(lint_scenario(asked)[0]).endswith(" check: {tool_called: find}")
    assert not capped_lint_hints([("x", asked)])


async def test_lint_asks_no_agent_for_its_card(monkeypatch):
    monkeypatch.setattr("jurat_formats.pinning.with_card_version", lambda _: pytest.fail("fetched a card"))
    assert await lint_(Path(__file__).parents[2] / "examples" / "a2a" / "jurat.yaml", strict=True) == 0
