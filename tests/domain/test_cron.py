from datetime import UTC, datetime, timedelta
from itertools import takewhile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jurat_domain import cron
from jurat_domain.refusals import Refusal
from jurat_domain.schedules import ScheduleRequest, apply_save
from jurat_formats.project_file import read_project

SPRING, AUTUMN = datetime(2027, 3, 27, 23, tzinfo=UTC), datetime(2027, 10, 30, 23, tzinfo=UTC)
"""Two hours before Berlin's clocks change."""


def saved(expression, at, known=None):
    request = ScheduleRequest(id="s", cron=expression, timezone="Europe/Berlin", experiments=["e"])
    return apply_save(known, request, "key", at)


def fired(expression, start):
    """The UTC times that a scheduler fires in four hours, if it looks every five minutes."""
    schedule, times = saved(expression, start), []
    for minutes in range(0, 241, 5):
        if instant := schedule.due(start + timedelta(minutes=minutes, microseconds=7)):
            schedule = schedule.changed(since=instant)
            times.append(f"{instant:%H:%M}")
    return times


@pytest.mark.parametrize("expression", ["30 2 * * *", "0,30 2,3 * * *"])
def test_times_that_the_clocks_skip_fire_once_right_after_the_gap(expression):
    assert [time for time in fired(expression, SPRING) if time != "01:30"] == ["01:00"]


def test_a_time_that_the_clocks_repeat_fires_the_first_time_only():
    assert fired("30 2 * * *", AUTUMN) == ["00:30"]


def test_saving_within_the_repeated_hour_fires_nothing_of_its_first_pass():
    assert fired("30 2 * * *", AUTUMN + timedelta(hours=2, minutes=10)) == []


@pytest.mark.parametrize("start", [SPRING, AUTUMN])
def test_an_hourly_schedule_keeps_its_pace_when_the_clocks_change(start):
    assert fired("0 * * * *", start) == ["00:00", "01:00", "02:00", "03:00"]


@given(
    st.sampled_from(["*/20 * * * *", "30 2 * * *", "0,30 1-3 * * *", "0 3 * * MON"]),
    st.sampled_from([SPRING, AUTUMN]),
    st.integers(-3000, 300),
    st.integers(-100, 3000),
)
def test_after_downtime_the_latest_missed_instant_is_due(expression, change, offset, down):
    start = change + timedelta(minutes=offset)
    end = start + timedelta(minutes=down)
    missed = takewhile(lambda instant: instant <= end, cron.instants(expression, "Europe/Berlin", start))
    assert saved(expression, start).due(end) == max(missed, default=None)


def test_saving_it_unchanged_forgets_no_missed_instant():
    known = saved("0 * * * *", SPRING)
    assert saved("0 * * * *", AUTUMN, known) == known
    assert saved("5 * * * *", AUTUMN, known).due(AUTUMN) is None


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("cron: 61 * * * *", "cron: .* bad minute"),
        ("cron: 0 0 3 * * *", "cron: should have five fields"),
        ("cron: 0 0 31 2 *", "cron: .* bad day-of-month"),
        ("cron: 0 0 */20 * 1#2", "cron: .* never comes"),
        ("cron: 0 3 * * *, timezone: Europe/Berln", "timezone: .* did you mean 'Europe/Berlin'"),
    ],
)
def test_a_bad_expression_or_zone_is_refused_by_its_field(tmp_path, fields, message):
    (file := tmp_path / "jurat.yaml").write_text(f"schedules:\n  - {{id: s, experiments: [e], {fields}}}")
    with pytest.raises(Refusal, match=rf"jurat.yaml:2: schedules\[0\].{message}"):
        read_project(file)
