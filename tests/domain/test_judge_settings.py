"""A judge's `parameters` and `window` are checked, pinned and kept."""

import pytest
from pydantic import ValidationError

from jurat_api.web.editing import settings_fields, with_settings
from jurat_domain.base import digest
from jurat_domain.experiment import ExperimentRevision, Judge
from jurat_domain.launch import pin_judge
from tests.support.projects import cases

JUDGE = Judge(model="ollama_chat/qwen3", parameters={"num_ctx": 32_768}, window=30_000)
EXPERIMENT = ExperimentRevision(id="exp", revision=1, judge=JUDGE, scenarios=cases(1))


@pytest.mark.parametrize(
    "parameters",
    [{"api_key": "k"}, {"api_base": "http://x"}, {"response_format": {}}, {"num_ctx": 0}, {"max_tokens": 1.5}],
)
def test_a_parameter_that_is_not_for_sampling_is_refused(parameters):
    with pytest.raises(ValidationError, match=next(iter(parameters))):
        Judge(model="a/b", parameters=parameters)


def test_they_are_pinned_unless_another_model_is_chosen():
    kept, dropped = (pin_judge(EXPERIMENT, model, None) for model in (JUDGE.model, "a/b"))
    assert (kept.parameters, kept.window) == (JUDGE.parameters, JUDGE.window)
    assert (dropped.parameters, dropped.window) == ({}, None)


def test_the_web_editor_keeps_them_unless_it_changes_the_model():
    fields = settings_fields(EXPERIMENT)
    assert with_settings(EXPERIMENT, fields).judge == JUDGE
    assert with_settings(EXPERIMENT, fields | {"judge": "a/b"}).judge == Judge(model="a/b")


def test_a_judge_without_them_keeps_its_digest():
    assert digest(Judge(model="a/b")) == digest({"model": "a/b"})
