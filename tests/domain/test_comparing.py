from dataclasses import replace
from random import Random

import pytest

from jurat_cli.comparison_report import print_answer, print_details
from jurat_domain.agents.word_diff import word_diff
from jurat_domain.comparing.comparison import compare
from jurat_domain.comparing.intervals import mean_interval, rate_interval
from jurat_domain.comparing.outcomes import Outcomes
from jurat_domain.comparing.table import OutcomeTable
from jurat_domain.execution import Score
from jurat_domain.plan import PinnedJudge
from jurat_domain.refusals import Refusal
from jurat_domain.versions import Sources
from jurat_formats.findings import rate_change
from tests.support.outcomes import ended
from tests.support.simulation import SUITES, coverage


@pytest.mark.parametrize("suite", SUITES)
def test_a_pass_rates_interval_holds_at_small_counts(suite):
    for shape in [(1, 1), (1, 10), (3, 5), (5, 1), (10, 10), (30, 3)]:
        assert coverage(suite, *shape, trials=400) >= 94, shape


def test_repetitions_are_worth_less_than_scenarios_unless_they_were_imported():
    assert rate_interval([1] * 81 + [0] * 182, 1) == pytest.approx((25.35, 36.82), abs=0.01)  # Newcombe 1998.
    repeated, imported = (ended(["+" * 20], origin=origin).execution.interval for origin in ("agent", "upload"))
    assert repeated == ended(["+"]).execution.interval
    assert imported == ended(["+"] * 20).execution.interval


def test_flaky_scenarios_are_named_and_an_unjudged_run_makes_none_flaky():
    execution = ended(["++ ++", "+- ++", "+! -+", "+? --"], agents="ab").execution
    assert [(a.pass_k, a.flaky_scenarios) for a in execution.agents] == [(25, ["s1", "s2"]), (50, ["s2"])]
    assert (execution.pass_k, execution.flaky_scenarios, execution.flaky_count) == (37.5, ["s1", "s2"], 3)
    assert Score.of(execution, execution.agents[1]).interval == rate_interval([2, 2, 1, 0], 2)
    many = ended(["+-"] * 60).execution
    assert (len(many.flaky_scenarios), many.flaky_count) == (50, 60)


@pytest.mark.parametrize(("scenarios", "repetitions"), [(6, 1), (1, 4), (1, 10), (2, 10), (3, 10), (3, 2), (50, 3)])
@pytest.mark.parametrize("mark", "-!")
def test_a_collapse_is_a_regression_at_small_sizes(scenarios, repetitions, mark):
    good, bad = (ended([each * repetitions] * scenarios) for each in ("+", mark))
    worse, better = compare(good, bad), compare(bad, good)
    assert (worse.outcome, worse.difference, worse.to_confirm) == ("regressed", -100, [])
    assert worse.broken == worse.agents[0].broken == bad.scenarios
    assert (better.outcome, better.difference, better.fixed) == ("improved", 100, good.scenarios)


def test_the_report_opens_with_the_answer_and_shows_the_changed_words(capsys):
    base = ended(["+++++"] * 19 + ["-----"])
    new = ended(["-----"] + ["+++++"] * 19, system="Be [brief] and kind.")
    base.agents[0].sources = Sources(root="/", files={"a.py": "1", "b.py": "1"})
    new.agents[0].sources = Sources(root="/", files={"a.py": "2", "b.py": "1"})
    comparison = compare(OutcomeTable.of(Outcomes.model_validate_json(base.outcomes().model_dump_json())), new)
    print_answer(comparison)
    print_details(comparison, [])
    shown = capsys.readouterr().out
    assert shown.startswith("x: regressed. Broke: s0. Fixed: s19.\n")
    for part in ("e 5/5 → 0/5", "system: Be{+ [brief] and+} kind.", "a.py (changed)\n", "$0.4875"):
        assert part in shown


def test_a_wide_interval_is_not_shown_as_a_finding():
    assert "interval" not in rate_change(compare(ended(["+", "-"]), ended(["-", "+"])).agents[0])
    assert "95% interval" in rate_change(compare(ended(["+"] * 6), ended(["-"] * 6)).agents[0])


def test_a_word_diff_holds_both_texts():
    random, words = Random(1), ["Be", "kind", " ", " ", "\n", ".", "退", "款", "é"]
    for _ in range(500):
        before, after = ("".join(random.choices(words, k=random.randrange(30))) for _ in range(2))
        pieces = word_diff(before, after)
        assert "".join(text for kind, text in pieces if kind != "added") == before
        assert "".join(text for kind, text in pieces if kind != "removed") == after


def test_one_changed_word_of_a_long_prompt_is_found():
    long = "Follow the policy. " * 20_000
    pieces = word_diff(f"{long}Refund within 30 days. {long}", f"{long}Refund within 90 days. {long}")
    assert [piece for piece in pieces if piece.kind != "same"] == [("removed", " 30"), ("added", " 90")]
    assert sum(len(piece.text) for piece in pieces) < 200


def test_judged_scores_are_compared_by_scenario():
    judge = PinnedJudge(model="m", prompt_version=1)
    base = replace(ended(["+"] * 4), judge=judge, scores=[75, 70, 80, None])
    comparison = compare(base, replace(base, scores=[95, 92, 98, 10]))
    score = comparison.agents[0].score
    assert (score.base, score.new, score.difference, score.scenarios) == (75, 95, 20, 3)
    assert score.interval == pytest.approx((15.03, 24.97), abs=0.01)
    assert comparison.summary == "x: no regression. The judged score rose from 75 to 95."
    assert compare(base, replace(base, scores=[95, 50, 80, 10])).summary == "x: no regression."
    assert compare(base, replace(base, scores=[None] * 4)).agents[0].score is None


@pytest.mark.parametrize("size", [2, 5, 11, 30])
def test_a_means_interval_holds(size):
    random = Random(1)
    intervals = [mean_interval([random.gauss(0, 1) for _ in range(size)]) for _ in range(2000)]
    assert 0.935 < sum(low <= 0 <= high for low, high in intervals) / 2000 < 0.965


def test_what_differs_besides_the_agent_is_listed():
    base, new = ended(["+"] * 3), ended(["+"] * 3)
    new.digests[1], new.scenarios[2] = "other", "fresh"
    judges = [PinnedJudge(model=name, prompt_version=1) for name in "mn"]
    c = compare(replace(base, judge=judges[0]), replace(new, judge=judges[1]))
    assert (c.changed_scenarios, c.added_scenarios, c.removed_scenarios) == (["s1"], ["fresh"], ["s2"])
    assert (c.difference, c.judge_changed, c.cannot_tell) == (0, True, False)
    new.execution.all_scenarios = False
    assert compare(base, new).removed_scenarios == []


def test_a_flip_names_the_runs_that_show_it_and_unjudged_runs_have_no_time():
    (pair,) = compare(ended(["+++ ?--", "-+- -+?", "--+ +?+"], agents="ab"), None).agents
    shown = [(flip.scenario, flip.base_run, flip.new_run) for flip in pair.flips]
    assert shown == [("s0", "x-2", "x-4"), ("s1", "x-6", "x-10"), ("s2", "x-12", "x-17")]
    assert (pair.new.median_seconds, pair.new.mean_cost, pair.new.unjudged) == (2, 0.375, 3)


def test_saved_outcomes_that_lack_a_run_are_refused():
    saved = ended(["++", "+-"]).outcomes().model_dump()
    saved["scenarios"][0]["runs"][0].pop()
    with pytest.raises(ValueError, match="a run for each agent and repetition"):
        Outcomes.model_validate(saved)


def test_agents_pair_by_id_then_by_position_and_any_regression_decides():
    comparison = compare(ended(["- + +"] * 12, agents="abc"), ended(["- + + +"] * 12, agents="bxay"))
    pairs = [(pair.base.agent, pair.new.agent, pair.outcome) for pair in comparison.agents]
    assert pairs == [("a", "a", "improved"), ("b", "b", "regressed"), ("c", "x", "inconclusive")]
    assert (comparison.outcome, comparison.difference, comparison.unpaired_agents) == ("regressed", -100, ["y@1"])


def test_agents_of_one_execution_are_compared_with_the_first_or_the_named():
    both = ended(["+ -"] * 6, agents="ab")
    chosen = [(None, None), ("b", None), (None, "a@1")]
    assert [compare(both, None, *names).outcome for names in chosen] == ["regressed", "improved", "improved"]
    with pytest.raises(Refusal, match="exactly one of a@1, b@1"):
        compare(both, None, "c")
    with pytest.raises(Refusal, match="a second execution"):
        compare(ended(["+"]), None)
