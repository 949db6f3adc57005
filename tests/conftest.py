import gc
import os
from functools import cache

import pytest
from hypothesis import settings

from jurat_api import app as api
from tests.support import servers as real
from tests.support.cluster import ADMIN_KEY, Cluster
from tests.support.command import Jurat
from tests.support.model import ScriptedModel
from tests.support.waiting import free_port

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

# No test may find the developer's own server or spend their keys.
REMOVED_SETTINGS = {
    name: os.environ.pop(name)
    for name in list(os.environ)
    if name.startswith(("JURAT_", "OPENAI_", "ANTHROPIC_")) and name != "JURAT_CACHE"
}


# FastAPI takes a tenth of a second to prepare an app's routes, so the tests of a process share one app.
api.build = cache(api.build)


def pytest_collection_finish():
    """Spare the garbage collector the loaded modules, which it would walk again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    """Shared by the tests of a process. Each makes its streams anew, which is slow if every write is synced."""
    folder = tmp_path_factory.mktemp("servers")
    with real.in_containers() if real.docker_answers() else real.embedded(folder, sync=False) as env:
        yield env


@pytest.fixture
def model():
    with ScriptedModel().serving() as scripted:
        yield scripted


@pytest.fixture
async def idle(servers, model, monkeypatch, tmp_path):
    """A cluster with no service started yet, for tests that change settings or start only some."""
    port = free_port()
    settings = {"PORT": port, "ADMIN_KEY": ADMIN_KEY, "PROGRAMS": "unconfined", "GRACE": 0}
    settings["WEBHOOK_KEY"] = "test-webhook-key-0123456789abcdef"
    for name, value in (servers | model.env | {f"JURAT_{name}": value for name, value in settings.items()}).items():
        monkeypatch.setenv(name, str(value))
    cluster = Cluster(tmp_path, f"http://127.0.0.1:{port}")
    await cluster.open()
    yield cluster
    await cluster.close()


@pytest.fixture
async def cluster(idle):
    await idle.start()
    return idle


@pytest.fixture
def jurat(tmp_path, model):
    """The command, with a home of its own."""
    return Jurat(tmp_path, **model.env)


@pytest.fixture
def remote(cluster, tmp_path):
    """The command as a client of the cluster. Call it through `asyncio.to_thread`."""
    return Jurat(tmp_path, JURAT_URL=cluster.url, JURAT_API_KEY=ADMIN_KEY)
