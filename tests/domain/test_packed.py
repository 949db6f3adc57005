from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from jurat_bus.envelope import Envelope, serialize
from jurat_domain.events import ExperimentSaved
from jurat_domain.experiment import ExperimentRevision
from jurat_domain.packed import PAGE, Packed
from tests.support.projects import cases


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.sampled_from([PAGE + 1, 2 * PAGE, 3 * PAGE - 1]), st.text(min_size=1).filter(str.strip), st.data())
def test_packed_scenarios_read_and_are_written_as_the_list_was(count, text, data):
    checks = [{"id": "x", "check": {"contains": text}}]
    saved = ExperimentRevision(id="exp", revision=1, scenarios=cases(count, evaluations=checks, turns=[text]))
    sealed = serialize(ExperimentSaved(at=datetime.now(UTC), experiment=saved))
    read = Envelope(sealed.body).open(sealed.blob).experiment
    index, part = data.draw(st.integers(-count, count - 1)), data.draw(st.slices(count))

    assert isinstance(read.scenarios, Packed)
    assert (list(read.scenarios), len(read.scenarios)) == (saved.scenarios, count)
    assert (read.scenarios[index], read.scenarios[part]) == (saved.scenarios[index], saved.scenarios[part])
    assert read.model_dump_json(exclude_defaults=True) == saved.model_dump_json(exclude_defaults=True)
