"""Projects, the deployer role and a damaged log, as the pages show them."""

import re
from html import unescape
from html.parser import HTMLParser
from types import SimpleNamespace
from urllib.parse import urldefrag, urljoin

import httpx

from jurat_api import integrity
from tests.api.web.test_sessions import OPEN, declared_routes
from tests.support.cluster import ADMIN_KEY
from tests.support.projects import checked, project, said, script

SHOP = "/projects/shop"
LOOKS_LIKE_A_LINK = 'href="/executions"'
NIGHTLY = {"id": "nightly", "cron": "0 3 * * *", "timezone": "UTC", "experiments": "exp"}


class Addresses(HTMLParser):
    """What a page links or posts to, apart from the project menu."""

    def __init__(self, response):
        super().__init__()
        self.base, self.links, self.forms = response.url.raw_path.decode(), set(), set()
        self.feed(re.sub(r'<details class="project">.*?</details>', "", response.text, flags=re.S))

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        found = self.forms if attributes.get("method") == "post" else self.links
        for name in attributes.keys() & {"href", "src", "action", "formaction"}:
            found.add(urldefrag(urljoin(self.base, attributes[name])).url)


async def fill_shop(cluster, admin):
    """Put one of everything into the project `shop`. Return the ids."""
    await cluster.stop("notifier")
    agent = script(f"print('See', {LOOKS_LIKE_A_LINK!r})")
    execution, (run,) = await cluster.run(project(checked(), agent) | {"project": "shop"})
    await admin.send_form(f"{SHOP}/schedules", **NIGHTLY)
    hooks = await admin.send_form(f"{SHOP}/webhooks", url="https://hooks.invalid/", types="verdict.changed")
    key = await cluster.client.create_key("shop's key", "viewer", project="shop")
    ids = {"executions": execution.id, "runs": run.run_id, "webhooks": re.search(r"/webhooks/(\w+)", hooks.text)[1]}
    return ids | {"keys": key.id, "experiments": "exp", "agents": "script", "schedules": "nightly"}


def every_request(ids):
    """Yield each page and form, with these ids and with fields that it accepts."""
    actions = {"executions": ["cancel", "retry", "rejudge", "delete"]}
    actions["schedules"] = ["pause", "resume", "run", "adopt", "delete"]
    fields = {"label": "right", "version": "1", "role": "viewer", "prompt": "Go", "expectation": "Goes."}
    fields["experiment"] = "promoted"
    for method, route in declared_routes():
        section = route.split("/")[1]
        for action in actions[section] if "{action}" in route else [None]:
            path = route.format(id=ids.get(section), sid="s", step=1, evaluation="e0", action=action)
            more = {"base": ids["executions"]} if section == "compare" else {}
            if section == "experiments":
                more = {"base": "{}", "agent": "script", "text": "prompt,expected\nHi,Hello", "format": "csv"}
            yield SimpleNamespace(method=method, route=route, path=path, fields=fields | more)


async def send(client, request, prefix=""):
    if request.method == "GET":
        return await client.get(prefix + request.path)
    return await client.send_form(prefix + request.path, **request.fields)


def leaving(addresses):
    return [address for address in addresses if not address.startswith((f"{SHOP}/", *OPEN))]


async def test_no_link_form_or_redirect_leaves_the_project(cluster, visitor):
    admin = await visitor()
    assert 'class="project"' not in (await admin.get("/")).text
    ids = await fill_shop(cluster, admin)
    published = await cluster.client.publish_run(said("Hi"), experiment="exp", scenario="s", agent="script")
    await cluster.wait(published.execution)

    pages, forms, waiting = {}, set(), {f"{SHOP}/", f"{SHOP}/executions?published=true"}
    while waiting:
        address = waiting.pop()
        pages[address] = page = await admin.get(address)
        assert page.status_code == 200, address
        found = Addresses(page)
        assert leaving(found.links | found.forms) == [], address
        waiting |= found.links - pages.keys()
        forms |= found.forms
    assert len(pages) > 25 and len(forms) > 15
    assert LOOKS_LIKE_A_LINK in unescape(pages[f"{SHOP}/runs/{ids['runs']}"].text)
    assert "gives no standing verdict" in pages[f"{SHOP}/executions/{published.execution}"].text
    ran = pages[f"{SHOP}/executions/{ids['executions']}"].text
    assert ("gives no standing verdict" in ran, "their labels are erased" in ran) == (False, True)
    assert leaving(Addresses(await admin.get(f"{SHOP}/nowhere", headers={"Accept": "text/html"})).links) == []

    redirects = []
    for request in sorted(every_request(ids), key=lambda request: request.path.endswith("/delete")):
        answer = await send(admin, request, SHOP)
        assert answer.status_code not in (403, 404, 500), request
        found = Addresses(answer)
        assert leaving(found.links | found.forms) == [], request
        redirects += answer.headers.get_list("location")
    assert (len(redirects) > 10, leaving(redirects)) == (True, [])
    assert [name async for name in cluster.client.projects()] == ["shop"]

    async with httpx.AsyncClient(base_url=cluster.url, verify=False) as stranger:
        form = await stranger.get(f"{SHOP}/executions?status=running", follow_redirects=True)
        back = await stranger.post("/sign-in", data={"key": ADMIN_KEY, "next": form.url.params["next"]})
        assert back.headers["location"] == f"{SHOP}/executions?status=running"
        stranger.cookies.clear()
        assert f'name="next" value="{SHOP}/"' in (await stranger.post(f"{SHOP}/new")).text
        assert (await stranger.get(await cluster.client.sign_in_link())).headers["location"] == f"{SHOP}/"
        for name in ("-shop", "x" * 65, "shop%3F", '"><b>'):
            assert (await stranger.get(f"/projects/{name}/executions")).status_code == 404, name


async def test_a_limited_key_sees_nothing_of_another_project(cluster, visitor):
    admin, limited = await visitor(), await visitor(project="mine")
    ids = await fill_shop(cluster, admin)
    head = await cluster.log.head()

    for request in every_request(ids):
        refused = await send(limited, request, SHOP)
        assert (refused.status_code, SHOP in refused.text) == (403, False), request
        for prefix in ("", "/projects/mine"):
            answer = await send(limited, request, prefix)
            assert "shop" not in answer.text, request
            if "{id}" in request.route or request.route == "/compare/confirm":
                assert answer.status_code == 404, request
    assert (await limited.get("/compare", params={"base": ids["executions"]})).status_code == 404
    assert (await limited.get("/projects/default/")).status_code == 403
    assert await cluster.log.head() == head

    home = (await limited.get("/")).text
    assert ('href="/projects/mine/executions"' in home, "Switch project" in home) == (True, False)
    assert (await limited.send_form("/keys", name="out", role="viewer", project="shop")).status_code == 403
    await limited.send_form("/keys", name="in", role="viewer")
    await admin.send_form("/keys", name="deploys", role="deployer", project="shop")
    await admin.send_form(f"{SHOP}/keys", name="all", role="viewer", project="")
    made = [(key["name"], key["role"], key["project"]) for key in (await cluster.http.get("/keys")).json()["data"][-3:]]
    assert made == [("in", "viewer", "mine"), ("deploys", "deployer", "shop"), ("all", "viewer", None)]
    assert re.findall(r'"Project">(mine|shop)</td>', (await limited.get("/keys")).text) == ["mine", "mine"]
    assert 'name="project" value="shop"' in (await admin.get(f"{SHOP}/keys")).text

    deployer = await visitor("deployer", "shop")
    offered = set()
    for request in every_request(ids):
        answer = await send(deployer, request)
        if request.method == "GET":
            offered |= Addresses(answer).forms
        elif request.route not in ("/agents/{id}", "/schedules"):
            assert answer.status_code == 403, request
    assert (await deployer.send_form("/schedules", **NIGHTLY | {"id": "other"})).status_code == 403
    read_only = f"{SHOP}/experiments/exp/scenarios/s"  # It has no button.
    assert offered == {"/sign-out", f"{SHOP}/agents/script", read_only}
    assert (await cluster.http.get("/agents/script@right?project=shop")).json()["version"] == 1


async def test_pages_say_what_the_api_says_about_a_damaged_log(cluster, visitor, monkeypatch):
    admin, link = await visitor(), await cluster.client.sign_in_link()
    await visitor("viewer")
    monkeypatch.setattr(integrity, "TRUSTED_SECONDS", 0)
    await cluster.stop("projector")
    await cluster.log.stream.api(f"STREAM.MSG.DELETE.{cluster.log.stream.name}", {"seq": await cluster.log.head()})

    detail = (await cluster.http.get("/agents")).json()["detail"]
    assert "the event log is damaged" in detail
    answers = [await admin.get(address) for address in ("/", f"{SHOP}/executions", link)]
    answers += [await admin.send_form("/new"), await admin.post("/sign-in", data={"key": ADMIN_KEY})]
    for answer in answers:
        assert (answer.status_code, detail in unescape(answer.text), "Try again" in answer.text) == (503, True, False)
