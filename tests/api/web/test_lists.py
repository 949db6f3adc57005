"""The list pages."""

import re

from tests.support.projects import checked, project, script

HOSTILE = "<img src=x>"


def secret_in(response):
    return re.search(r'list-secret">(.+?)<', response.text)[1]


async def test_labels_and_schedules_hold_roles_and_keep_what_was_typed(cluster, visitor):
    for answer in (HOSTILE, "two"):
        await cluster.apply(project(checked(), script(f"print({answer!r})")))
    admin, viewer = await visitor(), await visitor("viewer")

    assert "/agents/script" in (await viewer.get("/agents")).text
    assert (await viewer.send_form("/agents/script", label="prod", version="1")).status_code == 403
    refused = await admin.send_form("/agents/script", label="prod", version="9")
    assert (refused.status_code, 'value="prod"' in refused.text) == (404, True)
    await admin.send_form("/agents/script", label="prod", version="1")
    assert (await cluster.http.get("/agents/script@prod")).json()["version"] == 1
    shown = (await viewer.get("/agents/script")).text
    assert ("&lt;img" in shown, HOSTILE in shown, "Move label" in shown) == (True, False, False)

    nightly = {"id": "nightly", "cron": "0 3 * * *", "timezone": "UTC", "experiments": "exp"}
    assert (await viewer.send_form("/schedules", **nightly)).status_code == 403
    refused = await admin.send_form("/schedules", **nightly | {"cron": "at three"})
    assert (refused.status_code, 'value="at three"' in refused.text) == (422, True)
    assert [(await admin.send_form("/schedules", **nightly)).status_code for _ in range(2)] == [303, 409]
    for action, status in {"pause": "paused", "resume": "active", "adopt": "active", "run": "active"}.items():
        assert (await viewer.send_form(f"/schedules/nightly/{action}")).status_code == 403
        assert (await admin.send_form(f"/schedules/nightly/{action}")).status_code == 303
        assert (await cluster.http.get("/schedules/nightly")).json()["status"] == status
    assert 'href="/executions/' in (await viewer.get("/schedules/nightly")).text
    await admin.send_form("/schedules/nightly/delete")
    assert "No schedules yet" in (await viewer.get("/schedules")).text


async def test_secrets_are_shown_once_and_only_to_an_admin(cluster, visitor):
    admin, editor = await visitor(), await visitor("editor")
    for path in ("/keys", "/webhooks"):
        assert [(await editor.get(path)).status_code, (await editor.send_form(path)).status_code] == [403, 403]

    secret = secret_in(await admin.send_form("/keys", name=HOSTILE, role="viewer"))
    listed = (await admin.get("/keys")).text
    assert (secret in listed, HOSTILE in listed) == (False, False)
    id = re.findall(r"/keys/(\w+)/revoke", listed)[-1]
    await admin.send_form(f"/keys/{id}/role", role="editor")
    assert (await cluster.http.get("/keys")).json()["data"][-1]["role"] == "editor"
    await admin.send_form(f"/keys/{id}/revoke")
    assert (await cluster.http.get("/agents", headers={"Authorization": f"Bearer {secret}"})).status_code == 401

    refused = await admin.send_form("/webhooks", url="nowhere", types="verdict.changed")
    assert (refused.status_code, 'value="nowhere"' in refused.text) == (422, True)
    await cluster.stop("notifier")
    secret = secret_in(await admin.send_form("/webhooks", url="https://hooks.invalid/", types="verdict.changed"))
    listed = (await admin.get("/webhooks")).text
    assert secret not in listed
    hook = re.search(r"/webhooks/\w+", listed)[0]
    assert "Nothing has been sent" in (await admin.get(hook)).text
    await admin.send_form(f"{hook}/delete")
    assert "No webhooks yet" in (await admin.get("/webhooks")).text

    event = {"specversion": "1.0", "type": "unknown", "source": "ci", "id": HOSTILE}
    await cluster.http.post("/events", json=event, headers={"Content-Type": "application/cloudevents+json"})
    await cluster.client.catch_up()
    assert "&lt;img" in (await editor.get("/rejections")).text
