"""Tags in the web app."""

import html
import json
import re

import pytest
from markupsafe import escape

from jurat_api.web.editing import scenario_fields
from jurat_api.web.forms import join_tags, split_tags
from jurat_domain.refusals import Refusal
from tests.support.projects import project, tagged

ODD = '<script>alert("a, b")</script> & #1'


def test_a_list_of_tags_survives_its_text_field():
    tags = [ODD, "two words", '"', "a\\,b"]
    assert split_tags(join_tags(tags)) == tags
    assert split_tags(" a ,, b c,") == ["a", "b c"]
    assert split_tags("") == []
    with pytest.raises(Refusal, match="separated by commas"):
        split_tags('"unclosed, b')


async def test_pages_show_filter_launch_and_edit_by_tag(cluster, model, visitor):
    model.agent = lambda request: "bad" if request.text == "late" else "good"
    execution, slots = await cluster.run(project(tagged(late=["returns", ODD], early=["returns"], hello=[])))
    editor = await visitor("editor")

    async def launch(**fields):
        sent = await editor.send_form("/experiments/exp", agents="bot", **fields)
        launched = await cluster.wait(sent.headers["location"].rpartition("/")[2])
        return launched.id, [slot.scenario for slot in await cluster.slots(launched.id)]

    again, scenarios = await launch(tags="returns")
    assert scenarios == ["late", "early"]
    last, scenarios = await launch(failed="true")
    assert scenarios == ["late"]
    assert f"/compare?base={execution.id}&amp;new={last}" in (await editor.get(f"/executions/{last}")).text
    refused = await editor.send_form("/experiments/exp", agents="bot", tags="retruns")
    assert "did you mean 'returns'" in html.unescape(refused.text)

    here = f"/executions/{execution.id}"
    for path in (here, "/experiments/exp", f"/runs/{slots[0].run_id}", f"/compare?base={execution.id}&new={again}"):
        text = (await editor.get(path)).text
        assert f">{escape(ODD)}</a>" in text, path
        assert "<script>alert" not in text
    link = re.search(rf'href="([^"]*)">{re.escape(escape(ODD))}', (await editor.get(here)).text)[1]
    filtered = (await editor.get(html.unescape(link))).text
    assert re.findall(r'<tr><th scope="row">(\w+)</th>', filtered) == ["late"]
    listed = (await editor.get("/experiments/exp", params={"tag": "returns"})).text
    assert re.findall(r'/scenarios/(\w+)"', listed) == ["late", "early"]

    async def edit(**typed):
        shown = scenario_fields((await cluster.client.experiment("exp")).scenarios[0])
        await editor.send_form("/experiments/exp/scenarios/late", base=json.dumps(shown), **shown | typed)
        return (await cluster.client.experiment("exp")).scenarios[0]

    renamed = await edit(name="Late")
    assert (renamed.name, renamed.tags) == ("Late", ["returns", ODD])
    assert (await edit(tags="smoke, two words")).tags == ["smoke", "two words"]
    assert [verdict.stale async for verdict in cluster.client.verdicts("exp")] == [False]
