import pytest

from jurat_domain.scoring import Counts
from jurat_formats.numbers import pass_rate


@pytest.mark.parametrize(
    ("counts", "shown"),
    [
        (Counts(total=4, passed=3, failed=1), "75%"),
        (Counts(total=48, passed=8), "16.7–100%"),
        (Counts(total=5, failed=1, unjudged=4), "0–80%"),
        (Counts(total=100, passed=99, unjudged=1), "99%"),
        (Counts(total=5, unjudged=5), "–"),
    ],
)
def test_runs_that_are_unjudged_or_to_come_do_not_look_like_failures(counts, shown):
    assert pass_rate(counts) == shown
