"""Runs that were recorded elsewhere, judged as one execution."""

from pydantic import Field

from jurat_domain.base import Id, Model, ModelName, Name, Seconds
from jurat_domain.experiment import Concurrency, Repetitions
from jurat_domain.record import Transcript
from jurat_domain.versions import Selector


class Upload(Model):
    """A batch of transcripts, held until the import is launched."""

    first: int = Field(ge=0, lt=100_000, description="The first transcript's position in the import, from 0.")
    transcripts: list[Transcript] = Field(min_length=1, max_length=1000)
    experiment: Id | None = None
    scenario: Id | None = Field(
        None, description="Give this and `experiment` to run exact checks before secrets are masked."
    )


class ImportRequest(Model):
    experiment: Id
    scenario: Id
    agent: Selector
    revision: Name | None = Field(None, description="A new revision makes a new agent version.")
    runs: Repetitions = Field(1, description="How many transcripts were uploaded.")
    concurrency: Concurrency | None = None
    judge: ModelName | None = None
    default_judge: ModelName | None = None
    patience: Seconds = 900
