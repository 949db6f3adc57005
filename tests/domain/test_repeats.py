"""Which prompts count as repeats."""

import pytest

from jurat_domain.authoring.drafting import Draft
from jurat_domain.authoring.drafts import GenerateRequest
from jurat_domain.authoring.repeats import wording
from jurat_domain.authoring.written import Written
from jurat_domain.experiment import Experiment
from jurat_domain.scenario_pages import in_pages
from jurat_domain.standing import in_place_of_named
from tests.support.projects import cases

SAME = [
    ("It's late - refund me!", "it’s late — refund me"),
    ("Late, refund 2 of them", "Late – refund 2 of them…"),
    ('Say "hello"', "Say “hello”"),
    ("Sag „hallo“", "Sag «hallo»"),
    ("¿Dónde está?", "Dónde está"),
    ("我的订单在哪里？请退款。", "我的订单在哪里，请退款"),
    ("「返品」できますか、今日", "返品できますか今日"),
    ("मेरा ऑर्डर कहाँ है।", "मेरा ऑर्डर कहाँ है?"),
    ("أين طلبي؟", "أين طلبي"),
    ("Send an e-mail on order A-1042", "Send an email on order A–1042."),
    ("Refund - 5 items", "Refund: 5 items"),
    ("Is it −5?", "Is it -5"),
]
DIFFERENT = [
    ("Add -5", "Add 5"),
    ("Refund -$5", "Refund $5"),
    ("Pay 1.5", "Pay 15"),
    ("Pay .5", "Pay 5"),
    ("What is 5 - 3", "What is 5 + 3"),
    ("What is 5 - 3", "What is 53"),
    ("What is 2*3", "What is 2/3"),
    ("Is a != b", "Is a = b"),
    ("Learn C#", "Learn C"),
    ("Take 5%", "Take 5"),
    ("कल", "काल"),
    ("???", "!!!"),
]


@pytest.mark.parametrize(("one", "other"), SAME)
def test_punctuation_makes_no_new_prompt(one, other):
    assert wording(one) == wording(other)


@pytest.mark.parametrize(("one", "other"), DIFFERENT)
def test_signs_and_letters_do(one, other):
    assert wording(one) != wording(other)


def test_repeats_are_found_among_many_scenarios():
    old = [{"id": f"old-{n}", "prompt": one, "expectation": "E"} for n, (one, _) in enumerate(SAME)]
    known = Experiment(id="e", scenarios=cases(150) + old)
    known.scenarios = in_pages(known.scenarios)
    prompts = [other for _, other in SAME] + ["Question -7"]
    written = Written(cases=[{"kind": "edge", "prompt": prompt, "expectation": "E"} for prompt in prompts])
    drafted = Draft(GenerateRequest(experiment="e", agent="bot", count=50), written).join(known)
    assert [drafted.experiment.scenario(id).prompt for id in drafted.added] == ["Question -7"]


@pytest.mark.parametrize(
    ("own", "default", "judge"), [(None, None, "a/typed"), (None, "a/default", None), ("a/own", None, "a/own")]
)
def test_the_writing_model_becomes_the_judge_only_where_none_would_judge(own, default, judge):
    known = Experiment(id="e", scenarios=cases(1), judge=own and {"model": own})
    request = GenerateRequest(experiment="e", agent="bot", judge="a/typed", default_judge=default)
    chosen = Draft(request, Written()).join(known).experiment.judge
    assert (chosen and chosen.model) == judge


def test_a_version_that_ran_only_to_be_compared_has_no_standing_verdict():
    assert in_place_of_named(["bot@3", "bot@latest", "old@1", "bot@prod"]) == ["bot", "bot@prod", "old@1"]
