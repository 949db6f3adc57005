"""The pages of schedules."""

import re

from jurat_client import AsyncClient
from jurat_domain.schedules import ScheduleRequest
from tests.support.projects import cases, checked, project

NIGHTLY = {"id": "nightly", "cron": "0 3 * * *", "timezone": "Asia/Tokyo", "experiments": ["exp"]}


def base_in(response):
    return re.search(r'name="base" value="(\w+)"', response.text)[1]


async def test_an_edit_keeps_what_the_form_lacks_and_replaces_no_other_edit_unseen(cluster, visitor):
    await cluster.apply(project(checked()))
    await cluster.client.save_schedule(ScheduleRequest(**NIGHTLY, default_judge="openai/judge"))
    editor, viewer, address = await visitor("editor"), await visitor("viewer"), "/schedules/nightly/edit"
    typed = NIGHTLY | {"cron": "30 4 * * *", "base": base_in(await editor.get(address))}
    assert [(await viewer.get(address)).status_code, (await viewer.send_form(address, **typed)).status_code] == [
        403
    ] * 2
    assert [(await editor.send_form(address, **typed)).status_code for _ in range(2)] == [303, 303]
    saved = await cluster.client.schedule("nightly")
    assert (saved.cron, saved.default_judge, saved.key_name) == ("30 4 * * *", "openai/judge", "editor")
    for path in ("/schedules", "/schedules/nightly"):
        assert "04:30 JST" in (await viewer.get(path)).text

    late = typed | {"cron": "0 5 * * *"}
    clash = await editor.send_form(address, **late)
    assert (clash.status_code, 'value="0 5 * * *"' in clash.text, "30 4 * * *" in clash.text) == (409, True, True)
    await editor.send_form(address, **late | {"base": base_in(clash)})
    assert (await cluster.client.schedule("nightly")).cron == "0 5 * * *"


async def test_the_pages_say_what_was_refused_and_that_a_key_has_stopped_it(cluster, visitor):
    await cluster.apply(project(checked()))
    await cluster.apply(project(cases(1), judge=None, id="unjudged"))
    key = await cluster.client.create_key("night-shift", "editor")
    async with AsyncClient(cluster.url, key.key) as client:
        await client.save_schedule(ScheduleRequest(**NIGHTLY | {"experiments": ["exp", "unjudged"]}))
    await cluster.client.run_schedule("nightly")
    await cluster.client.revoke_key(key.id)
    viewer = await visitor("viewer")
    for path in ("/schedules", "/schedules/nightly"):
        shown = (await viewer.get(path)).text
        assert [
            text for text in (">partly refused<", ">stopped<", "night-shift", "was revoked") if text not in shown
        ] == []
