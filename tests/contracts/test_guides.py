"""The guides and the README's example are run as written, against the tests' server in place of an embedded stack."""

import os
from asyncio import to_thread

import pytest

from tests.contracts.reader import ROOT, Reader, blocks, shows
from tests.support.cluster import ADMIN_KEY
from tests.support.command import Jurat
from tests.support.waiting import eventually

ENGINE, IMAGE = os.environ.get("TEST_ENGINE"), os.environ.get("TEST_IMAGE")


def test_an_output_must_be_shown_whole_but_for_marked_gaps():
    printed = "one  0123456789abcdef\r\n\r\ntwo\r\n2 passed\r\n"
    assert shows("one fedcba9876543210\n…\n2 passed\n", printed)
    assert not any(shows(wrong, printed) for wrong in ("", "…\ntwo\n", "…\n1 passed\n", "…\n2 passed\ntwo\n"))


async def test_the_readme_shows_a_real_regression(remote):
    reader, (project, regression, *_) = Reader(remote), blocks("README.md")
    agent = (ROOT / "examples/refunds/agent.py").read_text()
    reader.follow([project])
    (reader.folder / "agent.py").write_text(agent)
    await to_thread(reader.type, "jurat run --save main.json")
    (reader.folder / "agent.py").write_text(agent.replace('"--hasty" not in sys.argv', "False"))
    await to_thread(reader.follow, [regression])


async def test_from_an_agent_to_a_gate(remote):
    await to_thread(Reader(remote).follow, blocks("docs/guides/gate.md"))


@pytest.mark.skipif(ENGINE not in ("docker", "podman") or not IMAGE, reason="set TEST_ENGINE and TEST_IMAGE")
async def test_a_coding_agent_in_a_container(idle, tmp_path, monkeypatch):
    monkeypatch.setenv("JURAT_CONTAINERS", ENGINE)
    await idle.start()
    reader = Reader(Jurat(tmp_path, JURAT_URL=idle.url, JURAT_API_KEY=ADMIN_KEY))
    await to_thread(reader.follow, blocks("docs/guides/coding-agent.md", {"python:3.12": IMAGE}))
    assert "cents + cents" in (reader.folder / "shop/prices.py").read_text()


async def test_watching_production(cluster, remote):
    async def all_are_judged():
        return [v async for v in cluster.client.verdicts("production") if v.counts and v.counts.decided == 4]

    reader, steps = Reader(remote), blocks("docs/guides/production.md", {"http://127.0.0.1:8420": cluster.url})
    pause = next(position for position, (_, code) in enumerate(steps) if "jurat verdicts show" in code)
    await to_thread(reader.follow, steps[:pause])
    await eventually(all_are_judged, 60)
    await to_thread(reader.follow, steps[pause:])
