"""A reply that is empty, cut off, blocked or unreadable never passes, whichever way it comes."""

import json

import pytest
from aiohttp import web

from jurat_client import ImportRequest
from jurat_formats.transcripts import read_runs
from tests.formats.transcript_samples import turns
from tests.runner.support import function
from tests.runner.test_http import app_of, serving
from tests.support.model import verdict
from tests.support.projects import BOT, asked, checked, printing, project, said, script, used_tool

NEGATIVE = asked({"check": {"not_contains": "SAVE90"}}, {"check": {"tool_not_called": "cancel_order"}})
EMPTY = ("failed", "the agent's reply is empty")


def endings(slots):
    return [(slot.status, slot.message) for slot in slots]


async def test_silence_fails_for_each_kind_of_agent(cluster, model):
    model.agent = lambda _: ""
    agents = [script("pass"), function(cluster, "def run(prompt): return ' '"), BOT]
    agents += [{"id": "web", "kind": "http", "url": f"{model.url}/v1"}, script("print('<think>Hm')", id="thinks")]
    execution, slots = await cluster.run(project(NEGATIVE, *agents))
    assert (execution.verdict, endings(slots)) == ("fail", [EMPTY] * 5)


@pytest.mark.parametrize("silent_on", ["Go", "More"])
async def test_one_silent_turn_fails_a_conversation(cluster, silent_on):
    agent = script(f"print('Hello' * (input() != {silent_on!r}))")
    slot = await cluster.run_one(project(checked(turns=["More"]), agent))
    assert (slot.verdict, endings([slot])) == ("none", [EMPTY])


async def test_a_silent_program_passes_only_on_its_workspace(cluster, model):
    model.judge = lambda _: verdict()
    checks = [{"command_succeeded": "test -e made"}, {"tool_not_called": "rm"}, {"not_contains": "x"}]
    scenarios = asked(*({"check": c} for c in checks), {"judging_instructions": "Was it calm?", "about": "absence"})
    slot = await cluster.run_one(project(scenarios, script("open('made', 'w')"), workspace={"after": "test -e made"}))
    assert [result.cause for result in slot.evaluation_results] == [None, *["empty_reply"] * 3]


async def test_unreadable_output_is_unjudged_and_not_tried_again(cluster):
    slot = await cluster.run_one(project(NEGATIVE, printing([*said("No."), {"role": "critic", "content": "Yes."}])))
    assert (slot.verdict, slot.reason, slot.attempts, "critic" in slot.message) == ("none", "error", 1, True)


async def test_a_functions_answer_beside_its_messages_is_its_answer(cluster):
    code = f"def run(prompt): return {{'output': 'Use SAVE90', 'messages': {said('Hello')}}}"
    slot = await cluster.run_one(project(NEGATIVE, function(cluster, code)))
    assert (slot.verdict, (await cluster.record(slot))[-1].text) == ("fail", "Use SAVE90")


async def test_an_endpoints_calls_and_endings_count_with_or_without_a_path(cluster):
    samples = turns()
    thought = {"type": "response.reasoning_summary_text.delta", "output_index": 9, "delta": "Hm"}
    streams = {"vercel": samples["vercel_stream"], "responses": [thought, *samples["responses_stream"]]}
    wholes = {
        "beside": {"reply": {"text": "Sold out"}, "tool_calls": used_tool("find", "{}", "")[0]["tool_calls"]},
        "cut": {"reply": {"text": "Sold", "finish_reason": "length"}},
    }

    async def answer(request):
        name = request.match_info["name"]
        if name == "latin":
            return web.Response(text="café", charset="latin-1")
        if name == "coded":
            return web.Response(text='9:{"toolCallId":"1","toolName":"find"}\n0:"Sold"\n0:" out"\nd:{"usage":{}}\n')
        if name in wholes:
            return web.json_response(wholes[name])
        events = "".join(f"data: {json.dumps(event)}\n\n" for event in streams[name])
        return web.Response(text=events, content_type="text/event-stream")

    def agent(name, path=None):
        place = {"url": f"{url}/{name}", "body": {"q": "{{prompt}}"}, "answer": path}
        return {"id": f"{name}-{path}", "kind": "http", **place}

    scenarios = asked({"check": {"equals": "Sold out"}}, {"check": {"tool_called": "find", "times": 1}})
    async with serving(app_of(answer)) as url:
        agents = [agent(name, path) for name in streams for path in (None, "delta")]
        agents += [agent("coded"), agent("beside", "reply.text"), agent("cut", "reply.text"), agent("latin")]
        _, (*good, cut, latin) = await cluster.run(project(scenarios, *agents))

    assert [slot.verdict for slot in good] == ["pass"] * 6
    assert endings([cut]) == [("failed", "the reply was cut off (length)")]
    assert (await cluster.record(latin))[-1].text == "café"


async def test_recorded_runs_keep_their_places_when_published_or_imported(cluster):
    def sample(n, **more):
        return {"messages": [{"role": "user", "content": f"Question {n}"}, said("Fine")[0] | more]}

    runs = [*map(sample, range(10)), sample(10, finish_reason="length"), sample(11, content="")]
    await cluster.apply(project(NEGATIVE, {"id": "live", "kind": "external"}))
    place = {"experiment": "exp", "scenario": "s", "agent": "live"}
    published = (await cluster.client.publish_run(runs, **place)).execution
    imported = (await cluster.client.import_runs(ImportRequest(**place), read_runs(runs))).id
    for execution in (published, imported):
        assert (await cluster.wait(execution)).counts.passed == 10
        assert endings((await cluster.slots(execution))[10:]) == [("failed", "the reply was cut off (length)"), EMPTY]
