"""Which scenarios `--failed` runs."""

from datetime import timedelta

import pytest

from jurat_domain.execution import Execution
from jurat_domain.experiment import ExperimentRevision
from jurat_domain.last_results import PastExecution, repeat_of
from jurat_domain.launch import LaunchOptions, plan_launch
from jurat_domain.plan import PinnedAgent
from tests.domain.test_scoring import NOW, launch_of
from tests.support.projects import BOT, tagged

TODAY = ExperimentRevision(id="x", revision=1, scenarios=tagged(a=[], b=[], c=[]))


def pinned(selector, version=1):
    id = selector.partition("@")[0]
    return PinnedAgent(id=id, selector=selector, version=version, digest="d", definition=BOT, created_at=NOW)


def past(runs, agents=("bot",), version=1, hour=0, digest=None, **execution):
    """`runs` has each scenario's signs, by agent and then repetition: + passed, - did not, . has no verdict."""
    repetitions = len(next(iter(runs.values()))) // len(agents)
    options = LaunchOptions(scenarios=list(runs), repetitions=repetitions)
    plan = plan_launch(TODAY, [pinned(agent, version) for agent in agents], options)
    fields = {"status": "finished", "ran_at": NOW + timedelta(hours=hour), **execution}
    signs = "".join(runs.values())
    return PastExecution(
        Execution.of(launch_of(plan)).model_copy(update=fields),
        list(runs),
        [digest or each for each in plan.experiment.scenario_digests()],
        frozenset(slot for slot, sign in enumerate(signs) if sign == "+"),
        frozenset(slot for slot, sign in enumerate(signs) if sign != "."),
    )


def repeat(history, agents=("bot",)):
    return repeat_of(TODAY, TODAY.scenario_ids(), [pinned(agent, version=9) for agent in agents], history)


FIRST = past({"a": "+", "b": "-", "c": "-"})


@pytest.mark.parametrize(
    ("later", "to_run"),
    [
        pytest.param(past({"b": "+"}, hour=1), "c", id="a partial run clears only what it ran"),
        pytest.param(past({"a": "-"}, hour=1), "abc", id="a partial run adds its failures"),
        pytest.param(past({"b": "+-+"}, hour=1), "bc", id="every repetition must pass"),
        pytest.param(past({"a": ".", "b": "+"}, hour=1, status="cancelled"), "ac", id="a cancelled slot is no pass"),
        pytest.param(past({"a": ".", "b": "."}, hour=1, status="running"), "bc", id="an open slot changes nothing"),
        pytest.param(past({"a": "-."}, hour=1, status="running"), "abc", id="a failure counts at once"),
        pytest.param(past({"a": "-", "b": "+"}, hour=1, confirms="x"), "abc", id="confirming only adds"),
        pytest.param(past({"a": "-", "b": "+"}, hour=1, bypasses_runner=True), "abc", id="an import only adds"),
        pytest.param(past({"b": "+"}, parent="x"), "c", id="a rejudge clears its own runs"),
        pytest.param(past({"a": "-", "b": "+"}, hour=-1, parent="x"), "abc", id="a rejudge of older runs only adds"),
        pytest.param(past({"b": "+"}, ["bot@prod"], hour=1), "bc", id="another selector clears nothing"),
        pytest.param(past({"b": "+"}, ["bot@9"], version=9, hour=1), "c", id="the same version does"),
        pytest.param(past({"b": "+"}, hour=1, digest="old"), "cb", id="a pass of an earlier wording is none"),
    ],
)
def test_each_scenario_has_a_last_time_of_its_own(later, to_run):
    assert repeat([FIRST, later]).to_run == list(to_run)


def test_every_agent_must_have_passed():
    both = past({"a": "++", "b": "+-", "c": "--"}, ["bot", "other"])
    history = [both, past({"b": "+", "c": "+"}, hour=1)]
    assert repeat(history, ["bot", "other"]).to_run == ["b", "c"]
    assert repeat(history).to_run == []
    assert repeat(history, ["bot", "added"]).new_or_changed == ["a", "b", "c"]


def test_a_scenario_without_a_result_runs_if_it_was_added_and_is_named_if_it_was_never_selected():
    added = repeat([past({"a": "+", "b": "-"}, all_scenarios=True)])
    assert added.describe() == "Scenarios of x to run: 1 did not pass last time, 1 new or changed since."
    unselected = repeat([past({"a": "+"})])
    assert unselected.describe().endswith("so there is nothing to run. Never run, and left out: b, c.")
    assert not repeat([past({"a": "+"}, bypasses_runner=True)]).has_last_time
