"""Signed-in clients for the web app."""

import os
import shutil
import subprocess

import httpx
import pytest
from playwright.async_api import async_playwright

from jurat_domain.keys import fingerprint
from tests.support.cluster import ADMIN_KEY
from tests.support.waiting import until

FLAGS = [
    *("--headless", "--remote-debugging-port=0", "--no-startup-window", "--no-first-run", "--disable-gpu"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-extensions"),
    *("--disable-back-forward-cache", "--disable-dev-shm-usage", "--disable-field-trial-config"),
]


@pytest.fixture
async def visitor(cluster):
    """Signs in with a role, with no browser. The client's `send_form(path, **fields)` adds the CSRF token."""
    clients = []

    async def sign_in(role="admin", project=None):
        key = (await cluster.client.create_key(role, role, project=project)).key
        clients.append(client := httpx.AsyncClient(base_url=cluster.url, verify=False, timeout=60))
        await client.post("/sign-in", data={"key": key})
        client.csrf = fingerprint(f"csrf {next(iter(client.cookies.values()))}")
        client.send_form = lambda path, **fields: client.post(path, data={"csrf": client.csrf, **fields})
        return client

    yield sign_in
    for client in clients:
        await client.aclose()


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    """The debugging address of a browser that the tests of a process share."""
    program = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs chromium on the PATH")
    profile = tmp_path_factory.mktemp("chromium")
    flags = [*FLAGS, f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    with subprocess.Popen([program, *flags], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as browser:
        try:
            announced = profile / "DevToolsActivePort"
            until(lambda: announced.exists() and announced.read_text(), 60)
            yield f"http://127.0.0.1:{announced.read_text().split()[0]}"
        finally:
            browser.terminate()


@pytest.fixture
async def page(chromium, cluster):
    """Real Chromium, signed in as the operator. A script error or a breach of the content policy fails the test."""
    async with async_playwright() as playwright:
        browser = await playwright.chromium.connect_over_cdp(chromium)
        tab, errors = await browser.new_page(base_url=cluster.url, viewport={"width": 1280, "height": 800}), []
        tab.on("pageerror", lambda error: errors.append(str(error)))
        tab.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
        await tab.context.request.post("/sign-in", form={"key": ADMIN_KEY}, max_redirects=0)
        yield tab
        await browser.close()
    assert errors == []
