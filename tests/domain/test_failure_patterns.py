"""Which crash messages are one kind, and which reasons a model is shown."""

import pytest

from jurat_domain.failures.grouping import Tally, Unpassed
from jurat_domain.failures.naming import MAX_REASONS, choose_reasons
from jurat_domain.failures.patterns import headline, pattern_of
from jurat_domain.failures.sampling import varied_sample
from tests.support.planted import planted

FRAMES = '  File "/tmp/a1/bot.py", line 3, in <module>\n    main()\n'


@pytest.mark.parametrize(
    ("one", "other", "pattern"),
    [
        ("order A-1042 not found", "order B7 not found", "order … not found"),
        ("timed out after 1.5 s", "timed out after 1,200 s", "timed out after … s"),
        ("no file '/tmp/my files/a'", r"no file 'C:\Users\b'", "no file '…'"),
        ("cannot read notes.txt", "cannot read data/in", "cannot read …"),
        ("id 550e8400-e29b-41d4-a716-446655440000", "id deadbeef", "id …"),
        ("failed: req_XkPqzRwa", "failed: req_77", "failed: …"),
        ("GET https://a.test/x?q=one", "GET https://b.test/y", "GET https:…"),
        ("at 2027-01-04 10:00:01, lost", "at 1799056801, lost", "at …, lost"),
        (f"log\nTraceback:\n{FRAMES}KeyError: 'sku'", f"{FRAMES * 2}KeyError: 'sku'\nbye", "KeyError: 'sku'"),
        ("TypeError: no\n    at f (a.js:1:2)", "TypeError: no\n    at g (b.js:3:4)\n    at h", "TypeError: no"),
        ("bad\x00 byte", "bad byte", "bad byte"),
        ("KeyError: 'sku'", "KeyError: 'price'", None),
        ("S3Error: no", "Http2Error: no", None),
        ("log " * 900 + "out of memory", "log " * 900 + "disk full", None),
    ],
)
def test_messages_are_one_kind_if_only_ids_numbers_and_paths_differ(one, other, pattern):
    patterns = {pattern_of(headline(message)) for message in (one, other)}
    assert patterns == {pattern} if pattern else len(patterns) == 2


def test_a_sample_holds_a_kind_that_is_one_in_two_hundred():
    ((_, rare),) = planted(privacy=1)
    assert rare in varied_sample([reason for _, reason in planted(refund=199)] + [rare], 20)


def test_a_request_takes_a_bounded_number_of_new_reasons_and_the_most_frequent_first():
    keys = [f"rare-{n}" for n in range(1000)] + ["usual"] * 3 + ["named"] * 5
    tally = Tally(0, [Unpassed(n, "bot@1", "reason", key, ["e"]) for n, key in enumerate(keys)], {"named": None})
    chosen = choose_reasons(tally, rename=False)
    assert len(chosen) == MAX_REASONS
    assert [run.position for run in chosen[0]] == [1002, 1001, 1000]
    assert choose_reasons(tally, rename=True)[0][0].key == "named"
