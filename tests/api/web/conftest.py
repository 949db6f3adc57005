"""Signed-in clients for the web app."""

import os
import shutil

import httpx
import pytest
from playwright.async_api import async_playwright

from jurat_domain.keys import fingerprint
from tests.support.cluster import ADMIN_KEY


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


@pytest.fixture
async def page(cluster):
    """Real Chromium, signed in as the operator. A script error or a breach of the content policy fails the test."""
    program = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs chromium on the PATH")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        tab, errors = await browser.new_page(base_url=cluster.url, viewport={"width": 1280, "height": 800}), []
        tab.on("pageerror", lambda error: errors.append(str(error)))
        tab.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
        await tab.context.request.post("/sign-in", form={"key": ADMIN_KEY}, max_redirects=0)
        yield tab
        await browser.close()
    assert errors == []
