import asyncio
import csv
import io
import json

import pytest

from jurat_client import AsyncClient
from jurat_domain.record import Said
from jurat_domain.refusals import Forbidden, NotFound, Refusal
from jurat_domain.result_rows import result_rows
from jurat_domain.run import Run
from jurat_domain.scenario import Scenario
from jurat_formats.project_file import read_project
from jurat_formats.results_csv import csv_rows
from tests.support.projects import BOT, asked, cases, checked, project, script

TABLE = "id,input,expected\na,Capital of France?,Paris\nb,Agent number?,007\n"


@pytest.fixture
async def api(idle):
    await idle.start("api", "projector")
    return idle


async def add(cluster, table=TABLE, **options):
    return await cluster.client.import_table("cases.csv", table.encode(), experiment="exp", **options)


async def apply_text(cluster, text):
    (path := cluster.folder / "exported.yaml").write_text(text)
    return (await cluster.client.apply(read_project(path))).experiments[0]


async def test_a_second_import_adds_nothing_and_replaces_no_scenario(api):
    first, again = await add(api), await add(api)
    assert (first.added, first.revision, again.added, again.revision) == (["a", "b"], 1, [], 1)
    other = TABLE.replace("France?,Paris", "Peru?,Lima")
    changed = await add(api, other)
    assert changed.added == ["a-2"] and "a as a-2" in " ".join(changed.notes)
    assert (await api.client.experiment("exp")).scenarios[:2] == first.experiment.scenarios
    assert (await add(api, other)).added == []


async def test_a_refused_import_saves_nothing(api):
    async with AsyncClient(api.url, (await api.client.create_key("reader", "viewer")).key) as viewer:
        with pytest.raises(Forbidden):
            await viewer.import_table("cases.csv", TABLE.encode(), experiment="exp")
    with pytest.raises(Refusal, match="nobody"):
        await add(api, agent="nobody")
    with pytest.raises(Refusal, match=r"^cases\.csv: row 4 has more cells"):
        await add(api, TABLE + "c,Oslo, or Bergen?,Oslo")
    with pytest.raises(Refusal, match="40,000"):
        await api.client.import_table("plan.md", b"Some words. " * 20_000, experiment="exp")
    with pytest.raises(NotFound):
        await api.client.export_experiment("exp")


async def test_an_export_applies_until_somebody_edits_the_experiment(api):
    await add(api)
    exported = await api.client.export_experiment("exp")
    assert not (await apply_text(api, exported)).changed
    assert (await apply_text(api, exported.replace("France", "Gaul"))).revision == 2
    assert (await apply_text(api, exported.replace("France", "Gallia"))).revision == 3
    await add(api, "id,input,expected\nc,Capital of Peru?,Lima\n")
    with pytest.raises(Refusal, match="remove the scenarios c"):
        await apply_text(api, exported)
    await apply_text(api, (await api.client.export_experiment("exp")).replace("Gallia", "Gaul"))
    with pytest.raises(Refusal, match="remove the scenarios c"):
        await apply_text(api, exported)


async def test_apply_and_run_overwrite_an_import_only_when_told_to(cluster, remote):
    await cluster.apply(project(cases(1)))
    await add(cluster)
    file = remote.write(project(asked("Was the answer good?"), {"id": "new", "kind": "external"}))
    for name in ("apply", "run"):
        done = await asyncio.to_thread(remote, name, file)
        assert done.returncode == 2
        assert all(words in done.stderr for words in (file, "case-0, a, b", "experiments export exp", "--overwrite"))
    assert [agent.id async for agent in cluster.client.agents()] == ["bot"]
    done = await asyncio.to_thread(remote, "apply", file, "--overwrite")
    assert "exp/s/e0 names nothing to look for" in done.stderr
    assert [s.id for s in (await cluster.client.experiment("exp")).scenarios] == ["s"]


async def test_out_saves_nothing_and_replaces_no_file(cluster, remote):
    table = remote.write("id,input,expected,mood\na,Capital of France?,Paris,glad\n", "cases.csv")
    arguments = ("import", table, "--experiment", "exp", "--agent", "bot", "--out", "new.yaml")
    done = await asyncio.to_thread(remote, *arguments)
    assert json.loads(done.stdout)["added"] == ["a"] and "mood" in done.stderr
    [written] = read_project(remote.folder / "new.yaml").experiments
    assert (written.agents, written.scenarios[0].prompt) == (["bot"], "Capital of France?")
    assert await asyncio.to_thread(remote.json, "experiments", "list") == {"data": []}
    again = await asyncio.to_thread(remote, *arguments)
    assert again.returncode == 2 and "new.yaml exists already" in again.stderr


async def test_the_client_names_columns_and_encoding_and_learns_what_each_column_became(api):
    content = "ask,right,owner\n送料は,五百円,Aya\n".encode("shift_jis")
    columns = {"ask": "prompt", "right": "expectation"}
    with pytest.raises(Refusal, match="--encoding"):
        await api.client.import_table("cases.csv", content, experiment="exp", columns=columns)
    with pytest.raises(Refusal, match="COLUMN=ROLE"):
        await add(api, columns={"input": "promt"})
    drafted = await api.client.import_table("a.csv", content, experiment="exp", columns=columns, encoding="shift_jis")
    assert [(s.prompt, s.expectation) for s in drafted.experiment.scenarios] == [("送料は", "五百円")]
    assert drafted.columns == columns | {"owner": "unused"}


async def test_the_command_reads_the_files_beside_a_config_and_the_server_does_not(cluster, remote):
    prompt = remote.folder / "prompt.txt"
    prompt.write_bytes("Café: {{dish}}".encode("cp1252"))
    config = f"""
prompts: ["file://{prompt}"]
tests: [{{vars: {{dish: soup}}, assert: [{{type: contains, value: simmer}}, {{type: cost, threshold: 1}}]}}]
"""
    with pytest.raises(Refusal, match="only the command"):
        await cluster.client.import_table("a.yaml", config.encode(), experiment="exp", skip_assertions=["cost"])
    options = ("--experiment", "exp", "--encoding", "cp1252", "--skip-assertion", "cost")
    done = await asyncio.to_thread(remote, "import", remote.write(config, "config.yaml"), *options)
    assert "Columns: 'dish' as prompt." in done.stderr and "prompt.txt" in done.stderr
    table = remote.write("ask;right\nOpen?;At nine\n", "cases.csv")
    columns = ("--column", "ask=prompt", "--column", "right=expectation")
    done = await asyncio.to_thread(remote, "import", table, "--experiment", "exp", *columns)
    assert "Columns: 'ask' as prompt, 'right' as expectation." in done.stderr
    assert [s.prompt for s in (await cluster.client.experiment("exp")).scenarios] == ["Café: soup", "Open?"]


WITH_CODE = b"""
prompts: ["Cook {{dish}}"]
tests:
  - {description: plain, vars: {dish: stew}, assert: [{type: contains, value: soup}]}
  - {description: right, vars: {dish: soup}, assert: [{type: python, value: "context['vars']['dish'] in output"}]}
  - {description: wrong, vars: {dish: pie}, assert: [{type: python, value: "context['vars']['dish'] in output"}]}
"""


async def test_imported_code_is_announced_survives_an_export_and_runs(cluster):
    await cluster.apply(project(checked(), script("print('Hot soup')")))
    drafted = await cluster.client.import_table("a.yaml", WITH_CODE, experiment="exp")
    assert drafted.notes[0] == "This import brings in code, which runs with each run. Read it first, in: right, wrong."

    await apply_text(cluster, await cluster.client.export_experiment("exp"))
    execution = await cluster.wait((await cluster.client.launch("exp")).id)
    assert [slot.verdict for slot in await cluster.slots(execution.id)] == ["pass", "pass", "pass", "fail"]


async def test_an_editors_import_leaves_code_out(api):
    async with AsyncClient(api.url, (await api.client.create_key("editor", "editor")).key) as editor:
        drafted = await editor.import_table("a.yaml", WITH_CODE, experiment="exp")
    assert drafted.added == ["plain"]
    assert "only an admin may add checks that run code" in drafted.notes[0]
    assert drafted.notes[0].endswith("right, wrong")


async def test_hints_on_saving_are_few(api):
    applied = await api.apply(project(asked(*["Was the answer good?"] * 30)))
    assert len(applied.hints) == 11 and "jurat lint" in applied.hints[-1]


async def test_the_commands_show_and_export_what_is_saved(cluster, remote, monkeypatch):
    monkeypatch.setattr("jurat_api.routes.rows.MAX_PAGE", 2)
    execution, _ = await cluster.run(project(checked(id="007"), repetitions=3))
    done = await asyncio.to_thread(remote, "executions", "export", execution.id)
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [(r["scenario"], r["repetition"], r["outcome"]) for r in rows] == [("'007", n, "passed") for n in "123"]
    assert (await asyncio.to_thread(remote.json, "experiments", "show", "exp"))["revision"] == 1
    assert "id: '007'" in (await asyncio.to_thread(remote, "experiments", "export", "exp")).stdout
    missing = await asyncio.to_thread(remote, "executions", "export", "nothing")
    assert (missing.returncode, missing.stdout) == (2, "")


@pytest.mark.parametrize(
    ("text", "marked"),
    [(t, True) for t in ("=1+1", " =A1", "+1", "-a", "@SUM(A1)", "\tx", "007", "1e5", "1-2", "MARCH1", "true", "'a")]
    + [(t, False) for t in ("case-1", "a;=1", "Said 007.", 'é "b",\nc')],
)
def test_text_stays_text_in_a_spreadsheet(text, marked):
    names = dict.fromkeys(("run_id", "execution", "experiment", "scenario", "agent"), "x")
    run = Run(**names, agent_version=1, repetition=1, status="failed", message=text)
    scenario = Scenario(id="x", prompt=text, expectation="Answers.")
    rows = result_rows(run, scenario, [Said(type="message", text=text)])
    [row] = csv.reader(io.StringIO(csv_rows(rows).decode()))
    assert row.count("'" * marked + text) == 3


async def test_a_document_is_saved_or_written_to_a_file_that_applies(cluster, remote, model):
    await cluster.apply({"agents": [BOT]})
    question = {"name": "Issued", "judging_instructions": "Did the agent refund A-1?"}
    model.writer = lambda _: {"scenarios": [{"name": "Refund", "prompt": "Refund A-1.", "evaluations": [question]}]}
    arguments = ("import", remote.write("Refund A-1.", "plan.md"), "--experiment", "exp", "--judge", "openai/writer")
    assert (await asyncio.to_thread(remote.json, *arguments, "--agent", "bot"))["added"] == ["refund"]
    assert (await cluster.client.experiment("exp")).agents == ["bot"]
    model.writer = lambda _: {"scenarios": [{"name": "Other", "prompt": "Refund B-2.", "evaluations": [question]}]}
    assert (await asyncio.to_thread(remote.json, *arguments, "--out", "more.yaml"))["revision"] is None
    await cluster.client.apply(read_project(remote.folder / "more.yaml"))
    assert [s.id for s in (await cluster.client.experiment("exp")).scenarios] == ["refund", "other"]
