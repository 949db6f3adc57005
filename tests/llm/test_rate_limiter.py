"""The rate limiter against simulated providers, on a clock that jumps over every wait."""

import asyncio
import random
import selectors

import pytest

from jurat_llm.call import RequestFailed
from jurat_llm.rate_limiter import RateLimiter
from tests.support.limiters import LIMIT, LIMITERS


class Clock(selectors.DefaultSelector):
    now = 1000.0

    def select(self, timeout=None):
        self.now += timeout or 0
        return []


@pytest.fixture
def simulate(monkeypatch):
    """Gives the times of the calls that passed, and of those that were refused."""

    def run(admit, calls, callers, retry_after=1):
        clock, limiter, left = Clock(), RateLimiter(), iter(range(calls))
        passed, refused = [], []
        monkeypatch.setattr("jurat_llm.rate_limiter.monotonic", lambda: clock.now)
        monkeypatch.setattr("jurat_llm.rate_limiter.random", random.Random(1))

        async def call():
            admitted = admit(clock.now)
            (passed if admitted else refused).append(clock.now - 1000)
            await asyncio.sleep(0.2 if admitted else 0.002)
            if not admitted:
                raise RequestFailed("Slow down.", 429, retry_after)

        async def caller():
            for _ in left:
                await limiter.send(call, 600, lambda _: None, 1)

        async def everyone():
            await asyncio.gather(*(caller() for _ in range(callers)))

        with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(clock)) as runner:
            runner.get_loop().time = lambda: clock.now
            runner.run(everyone())
        assert len(passed) == calls
        return passed, refused

    return run


@pytest.mark.parametrize("limiter", LIMITERS)
@pytest.mark.parametrize(("callers", "share"), [(16, 0.85), (64, 0.9)])
def test_most_of_a_rate_limit_is_used_and_most_calls_pass(simulate, limiter, callers, share):
    passed, refused = simulate(LIMITERS[limiter](), 2000, callers)
    assert len(passed) / passed[-1] > share * LIMIT
    assert len(refused) < len(passed) / 2


@pytest.mark.parametrize(("retry_after", "least"), [(0, 75), (1, 30)])
def test_refusals_that_no_pace_would_avoid_do_not_slow_calls_to_a_crawl(simulate, retry_after, least):
    dice = random.Random(2)
    passed, _ = simulate(lambda _: dice.random() > 0.3, 2000, 64, retry_after=retry_after)
    assert len(passed) / passed[-1] > least


@pytest.mark.parametrize("retry_after", [0, 1, 20])
def test_a_provider_that_refuses_all_gets_only_probes_and_the_full_rate_again_afterwards(simulate, retry_after):
    passed, refused = simulate(lambda now: now > 1060, 9000, 64, retry_after=retry_after)
    assert sum(at > 3 for at in refused) < 60
    assert sum(at > passed[-1] - 1 for at in passed) > 250
    assert passed[-1] < 60 + retry_after + 45
