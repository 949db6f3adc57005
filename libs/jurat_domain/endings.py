"""How a run ends whose agent went on to the end."""

from datetime import datetime

from jurat_domain.events import RunCompleted, RunEnded, RunFailed
from jurat_domain.experiment import Budget
from jurat_domain.record import Transcript


def ending_of(run: str, transcript: Transcript, budget: Budget | None, at: datetime) -> RunEnded:
    ending = RunCompleted(
        at=at, run_id=run, record=transcript.record, usage=transcript.usage, imported_from=transcript.name
    )
    if budget and (breach := budget.breach(transcript.usage)):
        return RunFailed(**vars(ending), status=breach[0], message=breach[1])
    return ending
