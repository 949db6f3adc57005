"""Which failures are regressions, and how many runs it takes to tell."""

from dataclasses import replace

import pytest

from jurat_cli.suspects import exit_code
from jurat_domain.comparing.comparison import compare
from jurat_domain.comparing.intervals import NO_RUNS, Tally
from jurat_domain.comparing.outcomes import Confirmation, ConfirmingRuns
from jurat_domain.comparing.rounds import Confirming
from tests.support.outcomes import ended
from tests.support.simulation import SUITES, gate, simulate


def never(_scenario, times):
    return Tally(0, times)


def always(_scenario, times):
    return Tally(times, times)


def renamed(table, *positions):
    for position in positions:
        table.digests[position] = "changed"
    return table


@pytest.mark.parametrize("size", [1, 5, 40, 400])
@pytest.mark.parametrize("sign", "-!")
def test_one_scenario_that_can_no_longer_pass_is_a_regression(size, sign):
    base, new = ended(["+"] * size), ended([sign] + ["+"] * (size - 1))
    unconfirmed = compare(base, new)
    assert (unconfirmed.unconfirmed, unconfirmed.broken, exit_code([unconfirmed])) == (["s0"], [], 3)

    broken = gate(base, new, never)
    assert (broken.summary, exit_code([broken])) == ("x: regressed. Broke: s0.", 1)
    assert broken.confirming.run_count == 11
    assert broken.agents[0].new.pass_rate == unconfirmed.agents[0].new.pass_rate

    flaky = gate(base, new, always)
    assert (flaky.summary, exit_code([flaky]), flaky.confirming.run_count) == ("x: no regression. Flaky: s0.", 0, 1)


def test_a_break_outweighs_an_improved_total():
    base, new = ended(["+"] + ["-"] * 19), ended(["-"] + ["+"] * 19)
    assert exit_code([compare(base, new)]) == 3
    assert [gate(base, new, run).outcome for run in (never, always)] == ["regressed", "improved"]


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        ("++++++++++", "----------", 1),
        ("+++++++++-", "----------", 1),
        ("++++++++++", "+---------", 1),
        ("++++++++++", "+++++-----", 0),
        ("+---------", "----------", 0),
        ("+++", "---", 3),
        ("+--", "---", 3),
        ("+++", "+--", 0),
        ("---", "---", 0),
    ],
)
def test_stored_repetitions_prove_a_break_or_leave_it_open(before, after, code):
    steady = ["+" * len(before)] * 17
    assert exit_code([compare(ended([before, *steady]), ended([after, *steady]))]) == code


def test_several_falls_support_each_other():
    comparison = compare(ended(["+++++"] * 400), ended(["-----"] * 3 + ["++++-"] * 2 + ["+++++"] * 395))
    assert comparison.summary == "x: regressed. Broke: s0, s1, s2. Flaky: s3, s4."


def test_new_and_changed_scenarios_must_pass_by_themselves():
    base, new = ended(["+"] * 40), renamed(ended(["!"] * 36 + ["+"] * 4), *range(36))
    assert exit_code([compare(base, new)]) == 3
    comparison = gate(base, new, never)
    assert (comparison.outcome, len(comparison.broken), comparison.confirming.run_count) == ("regressed", 36, 66)
    assert "Cannot pass, with no baseline: s0" in comparison.summary
    assert exit_code([gate(base, new, always)]) == 0
    assert exit_code([compare(base, renamed(ended(["+"] * 40), *range(40)))]) == 0


def test_a_new_failure_is_let_through_only_if_the_execution_passes_anyway():
    runs = ["+"] * 9 + ["-"]
    assert exit_code([compare(ended(["+"] * 9), ended(runs, passing_rate=90))]) == 0
    assert gate(ended(["+"] * 9), ended(runs, passing_rate=91), never).broken == ["s9"]
    assert gate(ended(["+"] * 10), ended(runs, passing_rate=90), never).broken == ["s9"]


def test_an_added_agent_and_a_scenario_that_the_base_left_unjudged_have_no_baseline():
    assert gate(ended(["+"] * 3), ended(["+ +", "+ +", "+ -"], agents="ab"), never).broken == ["s2"]
    assert gate(ended(["?", "+"]), ended(["-", "+"]), never).broken == ["s0"]
    assert exit_code([compare(ended(["?", "+"]), ended(["+", "+"]))]) == 0


def test_an_unjudged_scenario_is_run_again_and_never_passes_unseen():
    base, new = ended(["+"] * 20), ended(["?"] + ["+"] * 19)
    assert [exit_code([gate(base, new, run)]) for run in (always, never, lambda *_: NO_RUNS)] == [0, 1, 3]
    assert compare(base, new).summary == "x: cannot tell yet. Not judged: s0."
    assert exit_code([compare(ended(["-"] + ["+"] * 19), new)]) == 0


@pytest.mark.parametrize(("runs", "code"), [("?" * 20, 3), ("???" + "+" * 17, 3), ("?" * 10 + "-" * 10, 1)])
def test_much_unjudged_work_is_not_run_again(runs, code):
    comparison = compare(ended(["+"] * 20), ended(list(runs)))
    assert (exit_code([comparison]), comparison.to_confirm, len(comparison.broken)) == (code, [], runs.count("-"))


def test_a_scenario_that_was_found_flaky_in_the_base_can_still_break():
    passed_again = Confirmation(runs=[ConfirmingRuns(agent="a@1", scenario="s0", passed=1, runs=1)])
    base = replace(ended(["-", "+"]), confirming=passed_again)
    assert gate(base, ended(["-", "+"]), never).broken == ["s0"]


def test_a_round_is_cut_to_what_max_cost_covers():
    comparison = compare(ended(["+"] * 20), ended(["-"] * 3 + ["+"] * 17))
    left = Confirming(execution="x", number=1, thresholds=comparison.thresholds, suspects=comparison.to_confirm)
    # Each of the three cost 0.25 a run.
    rounds = [left.model_copy(update={"cost_left": cost, "judging_cost": 0.05}).next_round() for cost in (1, 0.6, 0.29)]
    assert [chosen and chosen.scenarios for chosen in rounds] == [["s0", "s1", "s2"], ["s0", "s1"], None]


def test_the_answer_does_not_hide_what_fails_or_that_nothing_was_compared():
    assert compare(ended(["!", "+"]), ended(["!", "+"])).summary == "x: no regression. Still failing: s0."
    assert "No scenario has a baseline" in compare(ended(["+"]), renamed(ended(["+"]), 0)).summary
    assert gate(ended(["+"] * 20), ended(["?"] + ["+"] * 19), always).summary == "x: no regression."


@pytest.mark.parametrize("suite", SUITES)
@pytest.mark.long
def test_an_unchanged_agent_is_called_regressed_at_most_one_time_in_twenty(suite):
    for shape in [(1, 10), (3, 10), (5, 1), (40, 1), (20, 3)]:
        assert simulate(suite, *shape, trials=300).regressed <= 5, shape
    assert simulate(suite, 10, 1, trials=300, agents="abc").regressed <= 5
    assert simulate(suite, 10, 10, trials=300, new_repetitions=1).regressed <= 5


@pytest.mark.parametrize("size", [5, 40, 400])
def test_a_steady_suite_costs_few_runs_and_misses_no_break(size):
    assert simulate("steady", size, 1, trials=100).confirming_runs <= 0.1 * size
    assert simulate("mixed", size, 1, trials=50, falls_to=0).regressed == 100
