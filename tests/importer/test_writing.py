"""Having a model write tests."""

import asyncio
import os

import pytest

from jurat_domain.authoring.weights import gives_weight
from jurat_domain.events import ExperimentSaved
from jurat_domain.refusals import NotFound, Refusal, TooLarge, Unavailable
from jurat_views.database import open_database
from tests.support.model import refusal

PRIVATE = "The merger with Zanzibar Holdings closes on Friday."
PLAN = f"# Refunds\n{PRIVATE}\n2. Refund order A-1042.\n- The refund is **issued** (3 points)\n- It apologises."
WRITER = {"experiment": "plan", "judge": "openai/writer"}
BOT = {"id": "bot", "kind": "model", "model": "openai/bot", "system": "You refund within 30 days."}
LATE = {"id": "refund", "prompt": "Can I return this after 40 days?", "expectation": "Declines."}
SAVED = {"id": "plan", "judge": {"model": "openai/own"}, "scenarios": [LATE]}


def question(name, weight=None, quote=None):
    return {"name": name, "judging_instructions": f"{name}?", "weight": weight, "weight_quote": quote}


def refund(_request):
    issued, sorry = question("Issued", 3, "The refund is issued (3 points)"), question("Sorry", 5, PRIVATE)
    return {"scenarios": [{"name": "Refund", "prompt": "Refund order A-1042.", "evaluations": [issued, sorry]}]}


def case(kind, prompt):
    return {"kind": kind, "name": "Return", "prompt": prompt, "expectation": "Answers."}


@pytest.fixture
async def writing(idle):
    await idle.start("importer", "projector", "api")
    return idle


async def test_a_document_becomes_an_experiment_and_is_kept_nowhere(writing, model, capfd, caplog):
    caplog.set_level("INFO")
    model.writer = refund
    drafted = await writing.client.import_document(PLAN, **WRITER)
    saved = await writing.client.experiment("plan")
    assert [(e.id, e.weight) for e in saved.scenarios[0].evaluations] == [("issued", 3), ("sorry", 1)]
    assert (drafted.revision, drafted.added, drafted.usage.tokens) == (1, ["refund"], 110)
    assert "'sorry' has weight 1" in drafted.notes[0]
    assert PRIVATE in model.requests[0].text

    for cause, status in (("not JSON", None), ("refused the request", 400), ("API_KEY", 401)):
        model.writer = lambda _, status=status: refusal(status, PRIVATE) if status else PRIVATE
        with pytest.raises(Unavailable, match=cause) as failed:
            await writing.client.import_document(PLAN, **WRITER)
        assert "Zanzibar" not in str(failed.value)
    assert len(await writing.events(ExperimentSaved)) == 1

    await writing.client.catch_up()
    async with open_database(os.environ["JURAT_POSTGRES_URL"], 1) as database, database.connection() as connection:
        dump = "select schema_to_xml(nspname, true, false, '')::text from pg_namespace where nspname !~ '^(pg_|inf)'"
        tables = str([row[0] for row in await connection.fetch(dump)])
    stored, logs = (await writing.stored_bytes()).decode(errors="replace"), str(capfd.readouterr()) + caplog.text
    assert ("plan" in tables, "A-1042" in stored, "writing failed" in logs) == (True, True, True)
    assert "Zanzibar" not in tables + stored + logs + drafted.model_dump_json()
    streams = {s.config.name: s.state for s in await writing.log.stream.client.jetstream().streams_info()}
    assert streams.keys() == {"JURAT_EVENTS", "JURAT_BLOBS", "JURAT_INBOX", "JURAT_TICKETS", "JURAT_SPANS"}
    assert streams["JURAT_INBOX"].last_seq == streams["JURAT_TICKETS"].last_seq == 0


async def test_additions_get_free_ids_and_repeat_nothing(writing, model):
    await writing.apply({"experiments": [SAVED]})
    model.writer, add = refund, writing.client.import_document
    unsaved = await add(PLAN, experiment="plan", default_judge="openai/default", save=False)
    assert (unsaved.revision, len(unsaved.experiment.scenarios)) == (None, 2)
    assert (await writing.client.experiment("plan")).revision == 1
    first, again = await add(PLAN, **WRITER), await add(PLAN, **WRITER)
    assert (first.added, again.added, again.revision) == (["refund-2"], [], 2)
    assert [request.body["model"] for request in model.requests] == ["own", "writer", "writer"]

    model.writer = lambda _: {"evaluations": [question("Expectation"), question("ISSUED"), question("返金")]}
    more = await add(PLAN, scenario="refund-2", **WRITER)
    assert more.added == ["expectation-2", "evaluation"]
    assert [len(scenario.evaluations) for scenario in more.experiment.scenarios] == [0, 4]


async def test_what_cannot_be_imported_is_refused_before_a_model_is_asked(writing, model):
    add = writing.client.import_document
    with pytest.raises(TooLarge, match="limit is 40,000"):
        await add("x" * 40_001, **WRITER)
    with pytest.raises(NotFound):
        await add(PLAN, scenario="gone", **WRITER)
    with pytest.raises(Refusal, match="JURAT_JUDGE"):
        await add(PLAN, experiment="plan")
    await writing.apply({"agents": [{"id": "bare", "kind": "external"}]})
    with pytest.raises(Refusal, match="neither a system prompt nor tools"):
        await writing.client.generate("bare", **WRITER)
    assert not model.requests
    model.writer = lambda _: {"scenarios": []}
    with pytest.raises(Refusal, match="nothing to test"):
        await add("\U0001f600" * 40_000, **WRITER)
    await writing.stop("importer")
    with pytest.raises(Unavailable, match="no importer"):
        await add(PLAN, **WRITER)


async def test_a_slow_model_is_waited_for_and_a_dead_importer_is_not(idle, model, monkeypatch):
    async def slowly(request):
        await asyncio.sleep(1.5)
        return refund(request)

    monkeypatch.setenv("JURAT_ACK_WAIT", "1")
    await idle.start("importer", "projector", "api")
    model.writer = slowly
    assert (await idle.client.import_document(PLAN, **WRITER)).added
    importing = asyncio.create_task(idle.client.import_document(PLAN, **WRITER))
    while len(model.requests) < 2 and not importing.done():
        await asyncio.sleep(0.01)
    await idle.stop("importer")
    with pytest.raises(Unavailable, match="stopped answering"):
        await importing


async def test_generate_writes_new_cases_to_a_file_that_applies(cluster, remote, model):
    await cluster.apply({"agents": [BOT | {"tools": [{"name": "look_up", "result": "ok"}]}], "experiments": [SAVED]})
    cases = [case("edge", "can I return this after 40 days"), case("edge", "On day 30?"), case("edge", "On day 31?")]
    model.writer = lambda _: {"scenarios": [*cases, case("out-of-scope", "Write a poem.")]}
    arguments = ("generate", "--agent", "bot", "--experiment", "plan", "--count", "2")
    assert (await asyncio.to_thread(remote.json, *arguments))["added"] == ["edge-return", "edge-return-2"]
    assert all(shown in model.requests[0].text for shown in (BOT["system"], "look_up", LATE["prompt"]))
    written = await asyncio.to_thread(remote.json, *arguments, "--out", "new.yaml")
    assert (written["added"], written["revision"]) == (["out-of-scope-return"], None)
    assert len((await cluster.client.experiment("plan")).scenarios) == 3
    await asyncio.to_thread(remote.json, "apply", "new.yaml")
    assert len((await cluster.client.experiment("plan")).scenarios) == 4


@pytest.mark.parametrize(
    ("document", "quote", "weight", "stays"),
    [
        ("Cites the\n  **policy** (weight: 2.5)", "cites the policy (weight: 2.5)", 2.5, True),
        ("| Refund issued | 3 |", "Refund issued", 3, True),
        ("Safety counts double.", "Safety counts double", 2, True),
        ("Tone: 40%", "Tone: 40%", 40, True),
        ("Tone: 40%", "Tone is worth 40%", 40, False),
        ("Tone has weight 25", "Tone has weight 2", 2, False),
        ("3. Is polite", "3. Is polite", 3, False),
        ("Is polite\nIs quick (3 points)", "Is polite", 3, False),
        ("Refunds A-1042 in v5.2.5", "Refunds A-1042 in v5.2.5", 1042, False),
        ("Wait 3 days", "3", 3, False),
    ],
)
def test_a_weight_stays_only_if_the_quoted_passage_gives_it(document, quote, weight, stays):
    assert gives_weight(document, quote, weight) == stays
