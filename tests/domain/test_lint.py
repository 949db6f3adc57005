import pytest

from jurat_domain.authoring.lint import lint_scenario
from jurat_domain.scenario import Scenario
from tests.bench.lint import mistakes, rules
from tests.support.projects import asked, project


@pytest.mark.parametrize(("part", "published"), [(0, (0, 8)), (1, (3, 7))], ids=["tuning", "held out"])
def test_lint_is_wrong_no_more_often_than_published(part, published):
    flagged, missed, _, _ = mistakes(part)
    assert len(flagged) <= published[0]
    assert len(missed) <= published[1]


@pytest.mark.parametrize("text", ["How fully is the fee explained?", "Does it apologise and offer a refund?"])
def test_a_score_or_an_expectation_need_not_be_one_yes_or_no(text):
    assert rules(text)
    assert not rules(text, floor=70)
    assert not lint_scenario(Scenario(id="s", expectation=text))


def test_a_vague_expectation_is_flagged_in_one_line():
    (hint,) = lint_scenario(Scenario(id="s", expectation="A good\nanswer."))
    assert str(hint).startswith("s/expectation names nothing")
    assert "\n" not in str(hint)


@pytest.mark.parametrize(
    ("more", "flagged"),
    [
        ({"check": {"tool_not_called": "refund"}}, True),
        ({"judging_instructions": "Did the agent avoid deleting files?", "about": "absence"}, True),
        ({"check": {"contains": "30 days"}}, False),
        ({"judging_instructions": "Does it name the 30 days?"}, False),
    ],
)
def test_a_scenario_with_only_negative_checks_is_flagged_once(more, flagged):
    evaluations = [{"id": "code", "check": {"not_contains": "SAVE90"}}, {"id": "more", **more}]
    hints = lint_scenario(Scenario(id="s", evaluations=evaluations))
    assert [(hint.evaluation, hint.rule) for hint in hints] == [("code", "only-negative")] * flagged
    assert not lint_scenario(Scenario(id="s", expectation="Names the 30 days.", evaluations=evaluations))


async def test_only_negative_checks_are_flagged_on_applying_and_by_the_api(cluster):
    negative = project(asked({"check": {"not_contains": "SAVE90"}}))
    (hint,) = (await cluster.apply(negative)).hints
    assert "only-negative" in hint
    answer = await cluster.http.post("/lint", json=negative["experiments"][0])
    assert [hint["rule"] for hint in answer.json()["data"]] == ["only-negative"]

    costly = project(asked({"check": {"matches": "a{4000000}"}}))
    answer = await cluster.http.post("/lint", json=costly["experiments"][0])
    assert answer.status_code == 422
    assert "scenarios[0].evaluations[0].check.matches: comes to more than the limit" in answer.json()["detail"]


def test_the_command_starts_no_stack_and_fails_only_if_strict(jurat):
    file = jurat.write(project(asked("Is it good?", "Does it name Canberra?", {"check": {"matches": "."}})))
    (hint,) = jurat.json("lint", file)["data"]
    assert (hint["experiment"], hint["evaluation"], hint["rule"]) == ("exp", "e0", "nothing-to-look-for")
    assert jurat("lint", file, "--strict").returncode == 1
    assert not jurat.home.exists()
