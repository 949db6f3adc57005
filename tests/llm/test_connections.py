"""Proxies, `.netrc` and a company's own certificate authority."""

import ssl
import subprocess

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from jurat_llm.call import Call, FatalProviderError
from jurat_llm.connections import proxy_for
from jurat_llm.lite import import_litellm
from jurat_llm.models import Models
from tests.llm.stand_in import PROMPT, YES
from tests.support.model import completion


async def test_a_proxy_is_used_and_netrc_is_not(server, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login me password mine")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("http_proxy", server.url)
    monkeypatch.setenv("no_proxy", "inside.invalid")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://provider.invalid/v1")
    models = Models()
    reply = await models.complete(Call("openai/m", PROMPT.messages("")), patience=0)
    await models.aclose()

    assert reply.text == YES
    assert proxy_for("http://inside.invalid:8000/v1") is None


@pytest.fixture
async def company_server(tmp_path):
    """A provider whose certificate, `company.pem`, no public authority has signed."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out company.pem"
    names = ["-subj", "/CN=company", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command.split(), *names], cwd=tmp_path, check=True, capture_output=True)
    subprocess.run(["openssl", "rehash", "."], cwd=tmp_path, check=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(tmp_path / "company.pem", tmp_path / "key")

    async def answer(_):
        return completion(YES)

    app = web.Application()
    app.router.add_post("/{path:.*}", answer)
    server = Server(app)
    await server.start_server(ssl=context)
    yield str(server.make_url("/v1"))
    await server.close()


async def test_litellm_trusts_the_systems_authorities_and_no_other(models, company_server, monkeypatch, tmp_path):
    monkeypatch.setenv("AZURE_API_BASE", company_server)
    monkeypatch.setenv("OPENROUTER_API_BASE", company_server)
    calls = [Call(model, PROMPT.messages(model)) for model in ("azure/m", "openrouter/m")]
    for call in calls:
        with pytest.raises(FatalProviderError, match="is not trusted"):
            await models.complete(call, patience=60)

    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    import_litellm.cache_clear()
    for call in calls:
        assert (await models.complete(call, patience=0)).text == YES
