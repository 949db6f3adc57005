"""The ways in which providers count 50 calls a second. Each takes the time of a call, and says whether it may pass."""

from collections import Counter, deque

LIMIT = 50


def bucket(size):
    tokens, filled_at = 0, 0

    def admit(now):
        nonlocal tokens, filled_at
        tokens, filled_at = min(size, tokens + (now - filled_at) * LIMIT), now
        tokens -= (admitted := tokens >= 1)
        return admitted

    return admit


def fixed_window():
    calls = Counter()

    def admit(now):
        calls[int(now)] += 1
        return calls[int(now)] <= LIMIT

    return admit


def sliding_window():
    passed = deque([-1] * LIMIT, LIMIT)

    def admit(now):
        if admitted := passed[0] < now - 1:
            passed.append(now)
        return admitted

    return admit


LIMITERS = {
    "a bucket of 50": lambda: bucket(50),
    "a bucket of 10": lambda: bucket(10),
    "a fixed window": fixed_window,
    "a sliding window": sliding_window,
}
