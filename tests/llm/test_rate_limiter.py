"""The rate limiter against simulated providers, on a clock that jumps over every wait."""

import asyncio
import random
import selectors
from collections import Counter

import pytest

from jurat_llm.call import RequestFailed
from jurat_llm.rate_limiter import RateLimiter, RequestKeepsFailing, ServerDown
from tests.support.limiters import LIMIT, LIMITERS


class Clock(selectors.DefaultSelector):
    now = 1000.0

    def select(self, timeout=None):
        self.now += timeout or 0
        return []

    def run(self, coroutine):
        with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(self)) as runner:
            runner.get_loop().time = lambda: self.now
            return runner.run(coroutine)


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr("jurat_llm.rate_limiter.monotonic", lambda: clock.now)
    monkeypatch.setattr("jurat_llm.rate_limiter.random", random.Random(1))
    return clock


@pytest.fixture
def simulate(clock):
    """Gives the times of the calls that passed, and of those that were refused."""

    def run(admit, calls, callers, retry_after=1, patience=600):
        limiter, left = RateLimiter(), iter(range(calls))
        passed, refused = [], []

        async def call():
            admitted = admit(clock.now)
            (passed if admitted else refused).append(clock.now - 1000)
            await asyncio.sleep(0.2 if admitted else 0.002)
            if not admitted:
                raise RequestFailed("Slow down.", 429, retry_after)

        async def caller():
            for _ in left:
                await limiter.send(call, patience, lambda _: None, 1)

        async def everyone():
            await asyncio.gather(*(caller() for _ in range(callers)))

        clock.run(everyone())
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


@pytest.mark.parametrize("callers", [1, 8])
def test_a_retry_after_as_long_as_the_patience_is_waited_out_and_retried(simulate, callers):
    passes = Counter()

    def three_a_minute_after_the_first(now):
        minute = int(now - 1000) // 60
        passes[minute] += 1
        return minute > 0 and passes[minute] <= 3

    passed, _ = simulate(three_a_minute_after_the_first, 12, callers, retry_after=60, patience=60)
    assert 60 <= passed[0] < 62


def test_a_provider_that_still_refuses_after_that_retry_is_given_up(simulate, clock):
    with pytest.raises(ServerDown):
        simulate(lambda _: False, 8, 8, retry_after=60, patience=60)
    assert 60 <= clock.now - 1000 < 62


@pytest.mark.parametrize(("others_too", "error"), [(False, RequestKeepsFailing), (True, ServerDown)])
def test_a_retry_after_of_a_day_holds_up_no_other_request(clock, others_too, error):
    limiter, refusal = RateLimiter(), RequestFailed("Too large.", 429, 86_400)

    async def refused():
        await asyncio.sleep(0.1)
        raise refusal

    async def probe():
        return refusal if others_too else None

    async def one_after_the_other():
        with pytest.raises(error, match="Too large"):
            await limiter.send(refused, 900, lambda _: None, 6, probe)
        await limiter.send(lambda: asyncio.sleep(0.1), 900, lambda _: None, 6)

    clock.run(one_after_the_other())
    assert clock.now - 1000 < 1
