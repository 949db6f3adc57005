import csv
import io

from jurat_domain.exchange.imports import ImportRequest
from jurat_domain.record import Said, Transcript
from tests.support.projects import BOT, asked, cases, project, script

FIRST_COLUMNS = (
    "run_id,scenario,agent,agent_version,repetition,status,verdict,reason,score,message,seconds,agent_cost,judge_cost,"
    "evaluation,outcome,cause,split,evaluation_score,confidence,reasoning,evidence,"
)


async def rows_of(cluster, execution):
    return [row async for row in cluster.client.rows(execution)]


async def test_each_result_has_a_row_and_so_has_a_run_without_any(cluster):
    scenarios = asked("Does it echo?", {"check": {"contains": "Stop"}}, tags=["returns", "urgent"])
    execution, _ = await cluster.run(project(scenarios, BOT, script("raise SystemExit(7)")))
    judged, checked, crashed = await rows_of(cluster, execution.id)

    for row in (judged, checked):
        assert (row.agent, row.prompt, row.answer, row.tags) == ("bot", "Go", "You said: Go", "returns, urgent")
        assert (row.verdict, row.score, row.agent_tokens, row.execution) == ("fail", 50, 110, execution.id)
    assert (judged.evaluation, judged.outcome, judged.reasoning) == ("e0", "passed", "I say yes.")
    assert (checked.evaluation, checked.outcome, checked.cause) == ("e1", "failed", "check")
    assert (crashed.prompt, crashed.answer, crashed.evaluation, crashed.status) == ("Go", None, None, "failed")
    assert "7" in crashed.message

    exported = (await cluster.http.get(f"/executions/{execution.id}/export")).content.decode("utf-8-sig")
    assert exported.startswith(FIRST_COLUMNS)
    cells = [(row["outcome"], row["answer"], row["tags"]) for row in csv.DictReader(io.StringIO(exported))]
    assert cells == [(row.outcome or "", row.answer or "", row.tags) for row in (judged, checked, crashed)]

    own_prompt = Transcript(record=[Said(type="user", text="Halt"), Said(type="message", text="Stopped.")])
    imported = await cluster.client.import_runs(
        ImportRequest(experiment="exp", scenario="s", agent="bot"), [own_prompt]
    )
    await cluster.wait(imported.id)
    assert {(row.prompt, row.answer) for row in await rows_of(cluster, imported.id)} == {("Halt", "Stopped.")}


async def test_slots_that_never_ran_have_rows_and_short_pages_lose_none(idle, monkeypatch):
    monkeypatch.setattr("jurat_api.routes.rows.PAGE_BYTES", 1)
    await idle.start("api", "projector", "scheduler")
    execution = await idle.launch(project(cases(40)))
    await idle.client.cancel(execution)
    await idle.wait(execution)

    assert len((await idle.http.get(f"/executions/{execution}/rows")).json()["data"]) == 16
    rows = await rows_of(idle, execution)
    assert [row.prompt for row in rows] == [f"Question {n}" for n in range(40)]
    assert {(row.verdict, row.reason, row.answer) for row in rows} == {("none", "cancelled", None)}
