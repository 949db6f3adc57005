"""Fixtures that several of the runner's test files use."""

import json

import pytest

from tests.runner.gateway_provider import Provider
from tests.support.model import serving


@pytest.fixture
def provider(idle, monkeypatch):
    """The scripted model that the gateway forwards to. Ask for it before the runner starts."""
    scripted = Provider()
    with serving(scripted.app) as scripted.url:
        for name, value in scripted.env.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("JURAT_PRICES", json.dumps({"openai/priced": {"input": 1, "output": 10}}))
        yield scripted
