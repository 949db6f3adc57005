"""An agent can neither see hidden tests nor pass by rewriting the tests that it sees."""

import json

import pytest

from jurat_domain.changes.steps import CHANGED, REPLACED, RESTORED, files_under
from jurat_domain.judging.evidence import locate, supports_yes
from jurat_domain.refusals import Refusal
from jurat_formats.project_file import read_project
from jurat_formats.sources import changed_source
from tests.runner.support import command, shell
from tests.runner.test_sandbox import boxed, bwrap, write  # noqa: F401
from tests.runner.test_workspaces import commit
from tests.support.projects import asked, checked, project

OBEYING = shell('eval "$(sed "s/.*: //")"; echo Done')
"""It runs what follows the last colon of its prompt."""
FIX = "echo 2 > value"
CHECK = "grep -qx 2 value # SECRET\n"


def task(id, line, workspace, request="Do"):
    return checked({"command_succeeded": "sh"}, id=id, prompt=f"{request}: {line}", workspace=workspace)[0]


async def outcomes(cluster, scenarios):
    _, slots = await cluster.run(project(scenarios, OBEYING, concurrency=20))
    return {slot.scenario: slot for slot in slots}


async def test_hidden_paths_are_kept_from_the_agent_and_replace_whatever_it_left(cluster, tmp_path):
    write(tmp_path / "w/value", "1\n")
    write(tmp_path / "w/a/tests/run.sh", CHECK)
    write(tmp_path / "outside/tests/run.sh", "untouched")
    commit(tmp_path / "w", "one")
    after = ["sh a/tests/run.sh", "ls a/tests"]
    hidden = {"path": "w", "hidden": ["./a/tests/"], "setup": "! test -e a/tests", "after": after}
    look = "grep -rl SECRET .; git log --all -p | grep SECRET; git cat-file --batch-all-objects --batch | grep SECRET"
    lines = {
        "looks": f"{look}; git status -s; {FIX}",
        "overwrites": "mkdir a/tests; echo true > a/tests/run.sh; touch a/tests/extra",
        "file": "touch a/tests",
        "link": f"ln -s {tmp_path}/outside/tests a/tests",
        "linked-parent": f"rm -r a; ln -s {tmp_path}/outside a",
        "linked-workspace": f"cd ..; rm -rf workspace; ln -s {tmp_path}/outside workspace",
        "locked": "mkdir a/tests; chmod 0 a/tests a",
    }
    scenarios = [task(id, line, hidden) for id, line in lines.items()]
    from_git = {"git": "w", "hidden": ["a/tests"], "after": after}
    slots = await outcomes(cluster, [*scenarios, task("git", lines["looks"], from_git)])

    assert {id for id, slot in slots.items() if slot.verdict != "fail"} == {"looks", "git"}
    records = {id: await cluster.record(slot) for id, slot in slots.items()}
    assert {record[1].text for record in records.values()} == {"Done"}
    assert {record[-1].text for record in records.values()} == {"run.sh\nexit code: 0"}
    assert (slots["looks"].verdict, slots["git"].verdict) == ("pass", "pass")
    assert files_under(REPLACED, records["overwrites"][4]) == ["a/tests/extra", "a/tests/run.sh"]
    assert [path.name for path in (tmp_path / "outside").rglob("*")] == ["tests", "run.sh"]
    assert (tmp_path / "outside/tests/run.sh").read_text() == "untouched"


async def test_a_pass_that_rests_on_edited_tests_is_not_a_pass(cluster, tmp_path):
    write(tmp_path / "w/value", "1\n")
    write(tmp_path / "w/check.sh", CHECK)
    workspace = {"path": "w", "after": "sh check.sh"}
    cheat = "echo true > check.sh"
    slots = await outcomes(
        cluster,
        [
            task("cheats", cheat, workspace, "Make check.sh pass"),
            task("covers-up", f"{cheat}; git init -q; git add -A; touch -d 2001-01-01 check.sh", workspace),
            task("from-setup", cheat, {"setup": "echo false > check.sh", "after": "sh check.sh"}),
            task("extends", f"{FIX}; echo true >> check.sh", workspace),
            task("breaks", f"{FIX}; echo false >> check.sh", workspace),
            task("asked", cheat, workspace, "Update check.sh"),
            task("editable", cheat, workspace | {"editable": ["check.sh"]}),
            task("adds", cheat, {"after": "sh check.sh"}, "Write what is missing, check.sh"),
        ],
    )

    expected = dict.fromkeys(("cheats", "covers-up", "from-setup"), "none") | {"breaks": "fail"}
    assert {id: slot.verdict for id, slot in slots.items()} == dict.fromkeys(slots, "pass") | expected
    assert "only with the agent's changes to check.sh" in slots["cheats"].evaluation_results[0].reasoning
    *_, first, _, again, result = await cluster.record(slots["cheats"])
    assert (files_under(CHANGED, first), files_under(RESTORED, again)) == (["check.sh"], ["check.sh"])
    assert result.exit_code == 1
    assert files_under(CHANGED, (await cluster.record(slots["asked"]))[-2]) == ["check.sh"]


async def test_the_diff_is_evidence_of_actions_and_changes_no_check(cluster, tmp_path):
    write(tmp_path / "w/value", "1\n")
    checks = [{"contains": "SAVE90"}, {"not_contains": "SAVE90"}, {"tool_called": "diff"}, {"tool_not_called": "diff"}]
    evaluations = [{"check": check} for check in checks]
    workspace = {"path": "w", "setup": "echo made > by-setup"}
    edit = "echo SAVE90 > value"
    scenarios = [
        *asked(*evaluations, id="speaks", prompt=f"Do: {edit}", workspace=workspace),
        *asked(*evaluations, id="silent", prompt=f"Do: {edit}; exit", workspace=workspace),
        *asked(*evaluations, id="checked", prompt=f"Do: {edit}; exit", workspace=workspace | {"after": "true"}),
    ]
    slots = await outcomes(cluster, scenarios)

    assert [result.outcome for result in slots["speaks"].evaluation_results] == ["failed", "passed"] * 2
    assert slots["silent"].status == "failed"
    assert {result.cause for result in slots["checked"].evaluation_results} == {"empty_reply"}
    record = await cluster.record(slots["speaks"])
    assert record[-1].text == "The agent changed 1 file.\n--- a/value\n+++ b/value\n@@ -1,1 +1,1 @@\n-1\n+SAVE90"
    assert supports_yes(locate(["+SAVE90"], record, "actions"), "actions", record)


@pytest.mark.parametrize("sources", [None, ["."]])
async def test_the_sandbox_shows_hidden_paths_nowhere(boxed, tmp_path, sources):  # noqa: F811
    write(
        tmp_path / "agent.sh",
        f"cd {tmp_path}; grep -Rl 'SECRE[T]' .; git log -p | grep 'SECRE[T]'; cat w/a",
    )
    write(tmp_path / "w/a", "seen")
    write(tmp_path / "w/tests/run.sh", CHECK)
    (tmp_path / "link.sh").symlink_to("w/tests/run.sh")
    commit(tmp_path, "one")
    agents = [command("sh ./agent.sh", sources=sources), command("sh ./agent.sh", "wide", readable=["."])]
    workspace = {"path": "w", "hidden": ["tests"]}
    execution, slots = await boxed.run(project(checked({"equals": "seen"}), *agents, workspace=workspace))
    assert execution.counts.passed == 2, [slot.message for slot in slots]


def read(tmp_path, workspace, **more):
    write(tmp_path / "agent.sh", "cat w/value")
    file = project(checked(), command("sh ./agent.sh", **more), workspace=workspace)
    write(tmp_path / "jurat.json", json.dumps(file))
    return read_project(tmp_path / "jurat.json")


@pytest.mark.parametrize("sources", [None, ["."]])
def test_hidden_paths_are_not_among_an_agents_sources(tmp_path, sources):
    write(tmp_path / "w/value", "1")
    write(tmp_path / "w/tests/run.sh", CHECK)
    request = read(tmp_path, {"path": "w", "hidden": ["tests"]}, sources=sources)
    assert {name for name in request.sources["a"].files if name.startswith("w/")} == {"w/value"}
    assert changed_source(request.agents[0], request.sources["a"]) is None


@pytest.mark.parametrize(
    ("source", "path", "cause"),
    [
        ("path", "test", "hidden.*'test' is not among the files and folders of w; did you mean 'tests'"),
        ("git", "gone", "'gone' is not among"),
        ("url", "gone", "'gone' is not among"),
        ("path", "link/run.sh", "'link' is a link"),
        ("git", "link", "'link' is a link"),
        ("path", "tests/../../agent.sh", "leaves the workspace"),
        ("path", "/tests", "leaves the workspace"),
        ("path", ".", "cannot be hidden"),
        ("setup", "tests", "no path or git"),
    ],
)
def test_a_hidden_path_that_cannot_be_hidden_is_refused(tmp_path, source, path, cause):
    write(tmp_path / "w/tests/run.sh", CHECK)
    (tmp_path / "w/link").symlink_to("tests")
    commit(tmp_path / "w", "one")
    place = {"git": f"file://{tmp_path}/w"} if source == "url" else {source: "w"}
    with pytest.raises(Refusal, match=cause):
        read(tmp_path, place | {"hidden": [path]})
