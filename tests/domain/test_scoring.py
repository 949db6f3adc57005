from datetime import UTC, datetime
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jurat_domain.events import ExecutionLaunched, JudgeReady
from jurat_domain.plan import PinnedJudge, Plan, run_id
from jurat_domain.progress import Progress, verdict_computed
from jurat_domain.results import EvaluationResult
from jurat_domain.scenario import Scenario
from jurat_domain.scoring import Counts, Decision, decide_execution, decide_run
from jurat_domain.usage import Usage

NOW = datetime(2026, 1, 1, tzinfo=UTC)
DECISIONS = st.sampled_from([Decision("pass", 100), Decision("fail", 0), Decision("none", reason="time_limit")])


def decide(weights, outcomes, passing_score=None, cause=None):
    evaluations = [{"id": f"e{i}", "weight": w, "judging_instructions": "?"} for i, w in enumerate(weights)]
    named = {"+": "passed", "-": "failed", "!": "error"}
    results = [EvaluationResult(id="e", outcome=named[o], cause=cause, reasoning="") for o in outcomes]
    return decide_run(Scenario(id="s", evaluations=evaluations, passing_score=passing_score), results)


@pytest.mark.parametrize(
    ("weights", "outcomes", "needed", "verdict", "score"),
    [
        ([2, 1, 2], "+-+", None, "fail", 80),
        ([2, 1, 2], "+-+", 80, "pass", 80),
        ([0.1, 0.7, 0.2], "++-", 80, "pass", 80),
        ([1, 1, 1], "++-", 66.67, "fail", 200 / 3),
        ([1e6, 1e-30], "+-", None, "fail", 100),
        ([1], "-", 0, "pass", 0),
    ],
)
def test_the_score_is_the_exact_share_of_passed_weight(weights, outcomes, needed, verdict, score):
    assert decide(weights, outcomes, needed) == Decision(verdict, score)


@given(st.lists(st.tuples(st.floats(1e-9, 1e6), st.sampled_from("+-")), min_size=1, max_size=6))
def test_by_default_a_run_passes_only_when_everything_does(pairs):
    weights, outcomes = zip(*pairs, strict=True)
    assert (decide(weights, outcomes).verdict == "pass") == ("-" not in outcomes)


@pytest.mark.parametrize("cause", ["judge_error", "record_too_long", "cancelled"])
def test_an_error_that_could_change_the_verdict_leaves_none(cause):
    assert decide([9, 1], "+!", 95, cause) == Decision("none", None, cause)
    assert decide([1], "!", 0, cause) == Decision("none", None, cause)


def test_an_error_that_could_not_change_the_verdict_adds_nothing_to_the_score():
    assert decide([1, 1, 2], "-+!") == Decision("fail", 25)
    assert decide([9, 1], "+!", 90) == Decision("pass", 90)


@given(
    st.lists(st.tuples(st.sampled_from([0.1, 0.2, 0.7, 1, 3]), st.sampled_from("+-!")), min_size=1, max_size=4),
    st.sampled_from([None, 10, 25, 50, 70, 80, 100]),
)
def test_a_run_has_the_verdict_that_every_answer_to_its_errors_would_give(pairs, needed):
    weights, outcomes = zip(*pairs, strict=True)
    answers = product(*("+-" if outcome == "!" else outcome for outcome in outcomes))
    possible = {decide(weights, answered, needed).verdict for answered in answers}
    assert decide(weights, outcomes, needed).verdict == (possible.pop() if len(possible) == 1 else "none")


@pytest.mark.parametrize(
    ("agents", "rate", "verdict"),
    [
        ([{"passed": 1000}], 100, "pass"),
        ([{"passed": 70, "failed": 930}], 7, "pass"),
        ([{"passed": 999, "unjudged": 1}], 99.9, "pass"),
        ([{"passed": 999, "unjudged": 1}], 100, "none"),
        ([{"passed": 999, "agent_faults": 1}], 100, "partial"),
        ([{"failed": 1, "unjudged": 999}], 100, "fail"),
        ([{"passed": 1000}, {"failed": 1000}], 50, "partial"),
    ],
)
def test_every_agent_must_reach_the_passing_rate(agents, rate, verdict):
    counts = [Counts(total=1000, **agent) for agent in agents]
    assert decide_execution(counts, rate, cancelled=False) == verdict
    assert decide_execution(counts, rate, cancelled=True) == "none"


def test_no_slot_leaves_the_denominator():
    counts = Counts(total=8)
    for reason in ("failed", "time_limit", "budget_limit", "error", "judge_error"):
        counts.count("none", reason)
    counts.count("pass", None)
    assert counts.closed() == Counts(total=8, passed=1, agent_faults=3, unjudged=4)
    assert counts.pass_rate == 12.5


def launch_of(plan):
    return ExecutionLaunched(at=NOW, execution="x", plan=plan, launched_by="test")


def plan_of(concurrency, judge=None):
    """Two scenarios, two agents and two repetitions."""
    definition = {"id": "a", "kind": "model", "model": "m"}
    pinned = {"version": 1, "digest": "d", "definition": definition, "created_at": NOW}
    return Plan(
        experiment={"id": "x", "revision": 1, "scenarios": [{"id": s, "expectation": "ok"} for s in "st"]},
        all_scenarios=True,
        agents=[{"id": name, "selector": name, **pinned} for name in "ab"],
        judge=judge,
        repetitions=2,
        concurrency=concurrency,
        patience=1,
    )


@given(st.lists(DECISIONS, min_size=8, max_size=8), st.permutations([*range(8)] * 2))
def test_order_and_duplicates_change_no_count(decisions, order):
    progress = Progress(launch_of(plan_of(3)))
    for slot in order:
        progress.apply(verdict_computed(progress.plan, run_id("x", slot), decisions[slot], NOW))
    assert progress.complete
    for agent, slots in zip(progress.finish(NOW).agents, [(0, 1, 4, 5), (2, 3, 6, 7)], strict=True):
        passed, failed, faults = map([decisions[slot].verdict for slot in slots].count, ("pass", "fail", "none"))
        assert agent.counts == Counts(total=4, passed=passed, failed=failed, agent_faults=faults)


@given(st.integers(1, 9), st.randoms())
def test_each_slot_is_queued_once_in_a_full_window_never_above_the_concurrency(concurrency, random):
    progress, queued, done = Progress(launch_of(plan_of(concurrency))), [], []
    while not progress.complete:
        queued += [event.slot for event in progress.advance(NOW)]
        assert len(queued) - len(done) == min(concurrency, 8 - len(done))
        done.append(random.choice([slot for slot in queued if slot not in done]))
        for slot in (done[-1], random.choice(done)):
            progress.apply(verdict_computed(progress.plan, run_id("x", slot), Decision("pass", 100), NOW))
    assert queued == [*range(8)]


def test_nothing_is_queued_before_the_judge_is_ready():
    progress = Progress(launch_of(plan_of(3, PinnedJudge(model="m", prompt_version=1))))
    assert progress.advance(NOW) == []
    progress.apply(JudgeReady(at=NOW, execution="x"))
    assert len(progress.advance(NOW)) == 3


@given(st.permutations([Usage(), Usage(input_tokens=2, cached_tokens=1, cost=0.1), Usage(output_tokens=3, cost=0.2)]))
def test_usage_adds_up_and_one_unknown_price_makes_the_cost_unknown(parts):
    assert sum(parts, Usage()) == Usage(input_tokens=2, output_tokens=3, cached_tokens=1, cost=0.3)
    assert sum([parts[0], Usage(input_tokens=1), *parts[1:]], Usage()).cost is None
