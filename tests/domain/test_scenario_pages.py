from hypothesis import given, settings
from hypothesis import strategies as st

from jurat_domain.experiment import Experiment
from jurat_domain.scenario import Scenario
from jurat_domain.scenario_pages import Page, PagedScenarios
from tests.support.projects import cases

LISTED = Experiment(id="exp", context="Be kind.", scenarios=cases(700, turns=["More"]))
PAGED = LISTED.model_copy(update={"scenarios": PagedScenarios.of(LISTED.scenarios)})


def test_pages_read_as_the_list():
    assert len(PAGED.scenarios.pages) > 3
    assert PAGED.model_dump_json() == LISTED.model_dump_json()
    assert (PAGED.scenarios[-1], PAGED.scenarios[95:405:7]) == (LISTED.scenarios[-1], LISTED.scenarios[95:405:7])
    assert (PAGED.content_digest(), PAGED.non_plain_scenarios()) == (
        LISTED.content_digest(),
        LISTED.non_plain_scenarios(),
    )


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.none() | st.integers(0, 699), st.sampled_from([[], ["same"], ["a"], ["a", "b"]]))
def test_an_edit_makes_the_pages_that_a_fresh_save_would_and_keeps_most(position, ids):
    old = None if position is None else f"case-{position}"
    new = [Scenario(id=old or "z" if id == "same" else id, prompt="New", expectation="Fine.") for id in ids]
    edited, expected = PAGED.replacing(old, new).scenarios, LISTED.replacing(old, new).scenarios

    assert list(edited) == expected
    assert edited.digests() == PagedScenarios.of(expected).digests()
    assert len(set(edited.digests()) - set(PAGED.scenarios.digests())) <= 3
    assert (edited == PAGED.scenarios) == (old is None and not new)


def test_the_same_scenarios_are_equal_in_the_json_of_another_release():
    rewritten = [
        Page.read(page.content().replace(b'"time_limit":600.0,', b"").replace(b",", b", "))
        for page in PAGED.scenarios.pages
    ]
    assert PagedScenarios(rewritten).digests() != PAGED.scenarios.digests()
    assert PagedScenarios(rewritten) == PAGED.scenarios
