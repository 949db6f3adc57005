"""Sessions and CSRF checks."""

import re
import ssl
import subprocess
from importlib import import_module
from pkgutil import iter_modules

import httpx
import pytest
from aiohttp import web

from jurat_api.web import pages
from tests.support.cluster import ADMIN_KEY
from tests.support.waiting import free_port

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


async def test_signing_out_ends_an_earlier_session_of_the_same_browser(cluster, visitor):
    browser = await visitor("editor")
    first = httpx.Cookies(browser.cookies)
    await browser.post("/sign-in", data={"key": "wrong"})
    assert (await browser.get("/")).status_code == 200

    await browser.post("/sign-in", data={"key": ADMIN_KEY})
    await browser.post("/sign-out")
    browser.cookies = first
    assert (await browser.get("/")).status_code == 303


async def test_an_admin_is_warned_before_losing_their_own_role_and_told_after(cluster, visitor):
    for action, fields, outcome in (
        ("role", {"role": "viewer"}, "Your key is now a viewer"),
        ("role", {"role": "tracer"}, "Your key is now a tracer"),
        ("revoke", {}, "Your key is revoked"),
    ):
        admin = await visitor()
        admin.follow_redirects = True
        path = f"/keys/{(await cluster.http.get('keys')).json()['data'][-1]['id']}/{action}"
        assert "your own key" in (await admin.send_form(path, **fields)).text
        assert (await admin.get("/keys")).status_code == 200
        for _ in range(2):  # A double click.
            told = await admin.send_form(path, once="a", sure="true", **fields)
            assert (told.status_code, outcome in told.text) == (200, True)
        assert "New key" not in (await admin.get("/keys")).text


@pytest.fixture
async def tls_proxy(cluster, tmp_path):
    """Ends TLS on loopback and passes requests on, as an ingress does. Gives its port."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    command = ["openssl", *options.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)

    async def forward(request):
        headers = {**request.headers, "X-Forwarded-Proto": "https"}
        sent = httpx.Request(
            request.method, cluster.url + request.path_qs, headers=headers, content=await request.read()
        )
        answer = await upstream.handle_async_request(sent)
        return web.Response(status=answer.status_code, headers=answer.headers.multi_items(), body=await answer.aread())

    async with httpx.AsyncHTTPTransport(verify=False) as upstream:
        runner, port = web.ServerRunner(web.Server(forward), shutdown_timeout=0.1), free_port()
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port, ssl_context=tls).start()
        yield port
        await runner.cleanup()


async def test_behind_a_tls_proxy_the_cookie_is_secure_and_forms_work(tls_proxy, page):
    assert [cookie["secure"] for cookie in await page.context.cookies()] == [False]
    tab = await page.context.browser.new_page(ignore_https_errors=True)
    await tab.goto(f"https://127.0.0.1:{tls_proxy}/keys")
    await tab.get_by_label("API key").fill(ADMIN_KEY)
    await tab.get_by_role("button", name="Sign in").click()
    await tab.get_by_label("Name").fill("ci")
    await tab.get_by_role("button", name="Create").click()

    assert (await tab.inner_text(".list-secret")).startswith("jurat_")
    assert tab.url.startswith(f"https://127.0.0.1:{tls_proxy}/keys")
    [cookie] = await tab.context.cookies()
    assert (cookie["secure"], cookie["httpOnly"], cookie["sameSite"]) == (True, True, "Lax")
    await tab.get_by_role("button", name="Sign out").click()
    await tab.get_by_label("API key").wait_for()
    assert await tab.context.cookies() == []
