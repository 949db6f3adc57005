import asyncio
import subprocess
import sys

from jurat_domain.usage import Usage
from jurat_telemetry.health import Health, health
from jurat_telemetry.meters import MAX_MODELS, Meters
from tests.support.projects import checked, project
from tests.support.waiting import eventually


async def test_a_worker_full_of_long_runs_is_healthy_and_a_loop_that_stands_still_is_not(idle, model, monkeypatch):
    monkeypatch.setenv("JURAT_CAPACITY", "1")
    monkeypatch.setattr(health, "watched", True)
    model.agent = lambda _: asyncio.Event().wait()
    await idle.start()
    await idle.launch(project(checked()))
    await eventually(lambda: model.in_flight)
    monkeypatch.setattr("jurat_bus.pull.Pull.fetch", lambda *_: asyncio.Event().wait())
    await eventually(lambda: {"judge", "projector"} <= set(health.stalled(1.5)))
    assert "runner" in {loop.name for loop in health.loops} - set(health.stalled(1.5))


async def test_time_in_an_outage_does_not_count_as_standing_still():
    watched, back = Health(), asyncio.Event()
    watched.watched = True
    with watched.depending_on("nats", back.wait), watched.heartbeat("judge") as loop:
        loop.last_beat -= 1000
        assert (watched.missing(), watched.stalled(0)) == (["nats"], [])
        back.set()
        await eventually(lambda: not watched.missing())
        assert (watched.stalled(60), watched.stalled(0)) == ([], ["judge"])


def test_model_names_cannot_grow_the_metrics_without_bound():
    meters = Meters()
    for number in range(MAX_MODELS + 7):
        meters.model_answered(f"openai/{number}", 1, Usage())
    assert meters.registry.get_sample_value("jurat_model_seconds_count", {"model": "other"}) == 7


def test_services_load_no_telemetry_library_by_themselves():
    code = "import sys, jurat_bus.shell, jurat_api.app, jurat_runner.app, jurat_projector.app; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "jurat_telemetry.traces" in loaded
    assert not loaded & {"prometheus_client", "opentelemetry.sdk", "aiohttp.web"}
