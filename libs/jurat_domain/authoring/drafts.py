"""Requests for a model to write scenarios or evaluations, and their result."""

from pydantic import Field

from jurat_domain.base import Id, Model, ModelName
from jurat_domain.experiment import Experiment
from jurat_domain.usage import Usage
from jurat_domain.versions import Selector

MAX_DOCUMENT = 40_000  # characters
MAX_COUNT = 50
MAX_SECONDS = 900


class DraftRequest(Model):
    experiment: Id = Field(description="Created if it does not exist.")
    judge: ModelName | None = Field(None, description="The model that writes. By default the experiment's judge.")
    default_judge: ModelName | None = Field(None, description="Used if the experiment names no judge.")
    save: bool = Field(True, description="If false, the result is only returned.")


class DocumentRequest(DraftRequest):
    text: str = Field(repr=False, description=f"Up to {MAX_DOCUMENT:,} characters. It is not kept.")
    scenario: Id | None = Field(None, description="Add evaluations to this scenario, in place of new scenarios.")


class GenerateRequest(DraftRequest):
    agent: Selector
    count: int = Field(9, ge=1, le=MAX_COUNT, description="The most test cases to add.")


class Drafted(Model):
    experiment: Experiment
    revision: int | None = Field(None, description="Null if it was not saved.")
    added: list[str] = Field([], description="The ids of the new scenarios, or of a scenario's new evaluations.")
    format: str | None = Field(None, description="How the file was read, such as csv. Null if a model wrote.")
    columns: dict[str, str] = Field({}, description="The role of each imported column or variable.")
    notes: list[str] = Field([], description="What was left out or changed, and why.")
    usage: Usage = Field(default_factory=Usage, description="The writing model's usage. No run is charged with it.")
