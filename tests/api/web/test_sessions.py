"""Sessions and CSRF checks."""

import re
from importlib import import_module
from pkgutil import iter_modules

import httpx

from jurat_api.web import pages

OPEN = ("/sign-in", "/sign-out", "/static/")


def declared_routes():
    modules = (import_module(module.name) for module in iter_modules(pages.__path__, f"{pages.__name__}."))
    found = [(method, route.path) for module in modules for route in module.router.routes for method in route.methods]
    return [(method, path) for method, path in found if not path.startswith(OPEN)]


def routes():
    return [(method, re.sub(r"{.*?}", "1", path)) for method, path in declared_routes()]


async def test_every_page_needs_a_session_and_every_form_its_token(cluster, visitor):
    admin = await visitor()
    assert len(routes()) > 20
    async with httpx.AsyncClient(base_url=cluster.url) as stranger:
        for method, path in routes():
            answer = await stranger.request(method, path, data={"prompt": "TYPED"})
            if method == "GET":
                assert answer.headers["location"].startswith("/sign-in"), path
            else:
                assert (answer.status_code, "TYPED" in answer.text) == (401, True), path
                assert (await admin.post(path, data={"csrf": "guess"})).status_code == 403, path
                elsewhere = await admin.post(path, data={"csrf": admin.csrf}, headers={"Origin": "http://other.test"})
                assert elsewhere.status_code == 403, path


async def test_a_link_works_once_and_leads_nowhere_else(cluster):
    link = await cluster.client.sign_in_link()
    async with httpx.AsyncClient() as browser:
        first, second = await browser.get(f"{link}&next=//other.test"), await browser.get(link)

    assert (first.headers["location"], second.status_code) == ("/", 401)
    assert "httponly" in first.headers["set-cookie"].lower()
    assert "default-src 'none'" in second.headers["content-security-policy"]


async def test_a_session_ends_with_its_key_or_on_signing_out(cluster, visitor):
    leaving, revoked = await visitor("editor"), await visitor("viewer")
    stolen = httpx.Cookies(leaving.cookies)
    assert [(await client.get("/")).status_code for client in (leaving, revoked)] == [200, 200]

    await leaving.post("/sign-out")
    leaving.cookies = stolen
    await cluster.client.revoke_key((await cluster.http.get("keys")).json()["data"][1]["id"])

    assert [(await client.get("/")).status_code for client in (leaving, revoked)] == [303, 303]
