"""The request to make a regression test of a run, and its result."""

from pydantic import Field

from jurat_domain.authoring.drafts import Drafted
from jurat_domain.base import Id, Model
from jurat_domain.limits import MAX_EVALUATIONS
from jurat_domain.versions import Selector


class PromoteRequest(Model):
    experiment: Id = Field(description="Created if it does not exist.")
    evaluations: list[Id] = Field([], max_length=MAX_EVALUATIONS + 1, description="By default, those that failed.")
    agent: Selector | None = Field(None, description="Added to the experiment's agents.")
    save: bool = Field(True, description="If false, the result is only returned.")


class Promoted(Drafted):
    scenario: str = Field(description="The scenario that tests the run. `added` is empty if it was there already.")
