"""Today's limits on input do not judge what is stored."""

import json

import pytest
from pydantic import ValidationError

from jurat_bus.envelope import Envelope
from jurat_domain.events import ExperimentSaved, ScheduleSaved
from jurat_domain.stored import _by_types, names_unknown_variant, read_stored
from tests.contracts import stored
from tests.support.projects import checked

AT = "2027-01-01T00:00:00Z"


def saved(scenarios, **more):
    return {"at": AT, "experiment": {"id": "exp", "revision": 1, "scenarios": scenarios, **more}}


def test_what_breaks_a_limit_a_pattern_or_a_rule_is_still_read():
    data = saved(checked({"matches": "(unclosed"}, id="with space", time_limit=1e9) * 2, concurrency=10_000)
    with pytest.raises(ValidationError):
        ExperimentSaved.model_validate(data)
    experiment = read_stored(ExperimentSaved, data).experiment
    assert (experiment.concurrency, experiment.repetitions, experiment.scenario_ids()) == (
        10_000,
        1,
        ["with space"] * 2,
    )
    assert experiment.scenarios[0].evaluations[0].check.matches == "(unclosed"

    schedule = {
        "id": "s",
        "cron": "0 3 * * *",
        "timezone": "Old/Zone",
        "experiments": ["exp"],
        "key_id": "k",
        "since": AT,
    }
    assert read_stored(ScheduleSaved, {"at": AT, "schedule": schedule}).schedule.timezone == "Old/Zone"


@pytest.mark.parametrize("line", stored.lines(), ids=lambda line: line["event"]["type"])
def test_reading_by_types_gives_the_same_event(line):
    envelope = Envelope(json.dumps(line["event"]).encode())
    assert _by_types(envelope.type.kind).validate_python(envelope.data, extra="ignore") == envelope.open()


@pytest.mark.parametrize(("scenarios", "is_newer"), [(checked({"rhymes_with": "a"}), True), ([{"id": 5}], False)])
def test_an_unknown_check_is_told_from_damage(scenarios, is_newer):
    with pytest.raises(ValidationError) as raised:
        read_stored(ExperimentSaved, saved(scenarios))
    assert names_unknown_variant(raised.value) == is_newer
