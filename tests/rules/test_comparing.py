from dataclasses import replace

import pytest

from jurat_cli.comparison_report import comparison_exit_code, print_comparison
from jurat_domain.comparing.comparison import compare
from jurat_domain.comparing.intervals import rate_interval
from jurat_domain.comparing.outcomes import Outcomes
from jurat_domain.comparing.sheet import Mark, Sheet
from jurat_domain.execution import Execution, Score
from jurat_domain.plan import PinnedJudge, Plan, run_id
from jurat_domain.progress import Progress, verdict_computed
from jurat_domain.refusals import Refusal
from jurat_domain.scoring import Decision
from jurat_domain.versions import Sources
from tests.rules.test_scoring import NOW, launch_of
from tests.support.simulation import SUITES, called_regressed, coverage

RUNS = {
    "+": (Mark("pass"), 1, 0.5),
    "-": (Mark("fail", failed=("e",)), 3, 0.25),
    "!": (Mark("none", "time_limit"), None, None),
    "?": (Mark("none", "judge_error"), 100, 100),
}


def ended(scenarios, agents="a", origin="agent", system="Be kind."):
    """A scenario is written as its runs, with a space between agents."""
    definition = {"id": "a", "kind": "model", "model": "m", "system": system}
    pinned = {"version": 1, "digest": "d", "definition": definition, "created_at": NOW}
    listed = [{"id": f"s{n}", "expectation": "ok"} for n in range(len(scenarios))]
    plan = Plan(
        experiment={"id": "x", "revision": 1, "scenarios": listed},
        all_scenarios=True,
        agents=[{"id": name, "selector": name, **pinned} for name in agents],
        repetitions=len(scenarios[0].split()[0]),
        concurrency=1,
        patience=1,
        origin=origin,
    )
    progress, execution = Progress(launch_of(plan)), Execution.of(launch_of(plan))
    marks, seconds, costs = zip(*(RUNS[sign] for sign in "".join(scenarios).replace(" ", "")), strict=True)
    for slot, run in enumerate(marks):
        progress.apply(verdict_computed(plan, run_id("x", slot), Decision(run.verdict, None, run.reason), NOW))
    execution.apply(progress.finish(NOW))
    ids = [scenario["id"] for scenario in listed]
    return Sheet(execution, plan.agents, None, ids, ["digest"] * len(ids), marks, seconds, costs)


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


@pytest.mark.parametrize("suite", ["steady", "coin", "mixed"])
def test_identical_agents_are_called_regressed_at_most_one_time_in_twenty(suite):
    for shape in [(1, 10), (3, 10), (6, 1), (40, 1), (20, 5)]:
        assert called_regressed(suite, *shape, trials=400) <= 5, shape
    assert called_regressed(suite, 20, 3, trials=200, agents=5) <= 5
    assert called_regressed(suite, 10, 10, trials=400, new_repetitions=1) <= 5


@pytest.mark.parametrize(("scenarios", "repetitions"), [(6, 1), (1, 4), (1, 10), (2, 10), (3, 10), (3, 2), (50, 3)])
@pytest.mark.parametrize("mark", "-!")
def test_a_collapse_is_a_regression_at_small_sizes(scenarios, repetitions, mark):
    good, bad = (ended([each * repetitions] * scenarios) for each in ("+", mark))
    worse, better = compare(good, bad), compare(bad, good)
    assert (worse.outcome, worse.difference, comparison_exit_code(worse)) == ("regressed", -100, 1)
    assert (better.outcome, better.difference, comparison_exit_code(better)) == ("improved", 100, 0)


def test_a_broken_scenario_is_called_out_when_the_total_is_inconclusive(capsys):
    base, new = ended(["+++++"] * 20), ended(["-----", "+++-+"] + ["+++++"] * 18, system="Be [brief].")
    base.agents[0].sources = Sources(root="/", files={"a.py": "1", "b.py": "1"})
    new.agents[0].sources = Sources(root="/", files={"a.py": "2", "b.py": "1"})
    comparison = compare(Sheet.of(Outcomes.model_validate_json(base.outcomes().model_dump_json())), new)
    assert (comparison.outcome, comparison.agents[0].broken) == ("inconclusive", ["s0"])
    print_comparison(comparison)
    shown = capsys.readouterr().out
    for part in ("now always fail: s0", "e 5/5 → 4/5", "+ Be [brief].", "a.py (changed)\n", "$0.4850", "-6.0 points"):
        assert part in shown


@pytest.mark.parametrize(
    ("new", "outcome", "code"),
    [
        ("?" * 20, "inconclusive", 3),
        ("???" + "+" * 17, "inconclusive", 3),
        ("?" + "+" * 19, "inconclusive", 0),
        ("?" * 10 + "-" * 10, "regressed", 1),
    ],
)
def test_unjudged_slots_are_no_evidence(new, outcome, code):
    comparison = compare(ended(["+"] * 20), ended(list(new)))
    assert (comparison.outcome, comparison_exit_code(comparison)) == (outcome, code)
    assert len(comparison.agents[0].broken) == new.count("-")


def test_what_differs_besides_the_agent_is_listed_and_left_out():
    base, new = ended(["+"] * 3), ended(["+", "-", "-"])
    new.digests[1], new.scenarios[2] = "other", "fresh"
    judges = [PinnedJudge(model=name, prompt_version=1) for name in "mn"]
    c = compare(replace(base, judge=judges[0]), replace(new, judge=judges[1]))
    assert (c.changed_scenarios, c.added_scenarios, c.removed_scenarios) == (["s1"], ["fresh"], ["s2"])
    assert (c.difference, c.judge_changed) == (0, True)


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
