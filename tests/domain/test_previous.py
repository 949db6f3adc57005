"""Which execution is the previous one."""

from datetime import timedelta

import pytest

from jurat_api.web.compare_links import to_last_version, to_previous
from jurat_domain.comparing.previous import Candidate, bases_for, can_be_base
from tests.domain.test_scoring import NOW
from tests.support.outcomes import ended


def ran(id, version, days_ago, selector="a", full=True, launched=None, revision=1, agent="a"):
    ran_at, launched_at = (NOW - timedelta(days) for days in (days_ago, days_ago if launched is None else launched))
    return Candidate(id, agent, version, selector, full, ran_at, launched_at, revision)


def third_version(selector="a"):
    execution = ended(["+"]).execution
    execution.agents[0].version, execution.agents[0].selector = 3, selector
    return execution


@pytest.mark.parametrize(
    ("selector", "others"),
    [
        ("a", [ran("older, but rejudged since", 1, 9, launched=1)]),
        ("a", [ran("some scenarios", 3, 1, full=False)]),
        ("a", [ran("ran later, launched before the rejudge", 4, -1)]),
        ("a", [ran("its own parent", 3, 0)]),
        ("a", [ran("another selector", 1, 1, "a@prod")]),
        ("a", [ran("another agent", 3, 1, "b", agent="b")]),
        ("a", [ran("rejudged by other questions", 2, 5, launched=1, revision=2)]),
        ("a", [ran("retried since", 2, 5, launched=5)]),
        ("a@3", [ran("an older version, run lately", 1, 1, "a@prod"), ran("a newer version", 4, 2)]),
    ],
)
def test_the_base_is_the_last_full_execution_by_when_the_agent_ran(selector, others):
    (bases,) = bases_for(third_version(selector), [*others, ran("base", 2, 5, launched=4)])
    assert bases.previous.execution == "base"


def test_a_mostly_unjudged_or_stopped_execution_is_no_base():
    executions = [ended([runs]).execution for runs in ("+-?", "!!", "+?", "??", "++")]
    executions[-1].status = "cancelled"
    assert [can_be_base(each, each.agents[0]) for each in executions] == [True, True, False, False, False]


def test_a_repeated_version_also_links_to_the_last_version():
    execution = third_version()
    for candidates, texts in {(ran("v2", 2, 2),): [], (ran("v2", 2, 2), ran("v3", 3, 1)): ["Compare with a@2"]}.items():
        assert [link.text for link in to_last_version(execution, bases_for(execution, candidates))] == texts


def test_agents_with_different_bases_get_a_link_each():
    execution = ended(["+ +"], agents="ab").execution
    together, apart = ([ran("one", 1, 2), ran(id, 1, 2, "b", agent="b")] for id in ("one", "two"))
    assert [link.href for link in to_previous(execution, bases_for(execution, together))] == ["/compare?base=one&new=x"]
    assert [link.href for link in to_previous(execution, bases_for(execution, apart))] == [
        "/compare?base=one&new=x&base_agent=a&new_agent=a",
        "/compare?base=two&new=x&base_agent=b&new_agent=b",
    ]
