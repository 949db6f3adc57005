import pytest

from jurat_llm.models import Models
from tests.llm.stand_in import StandIn


@pytest.fixture(scope="session")
def _stand_in():
    with StandIn().serving() as stand_in:
        yield stand_in


@pytest.fixture
def server(_stand_in, monkeypatch):
    """Stands in for every provider."""
    _stand_in.reset()
    for name, value in _stand_in.env.items():
        monkeypatch.setenv(name, value)
    return _stand_in


@pytest.fixture
async def models(server):
    models = Models()
    yield models
    await models.aclose()
