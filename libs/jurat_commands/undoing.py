"""Undoes an import."""

from collections import deque

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_bus.messages import one_by_one
from jurat_bus.stream import Message
from jurat_commands import experiments
from jurat_domain.events import ExperimentSaved, ExperimentWithdrawn
from jurat_domain.experiment import Experiment, ExperimentRevision
from jurat_domain.keys import Key
from jurat_domain.refusals import Conflict

_CHANGED = "The experiment has changed since this import, and undoing it would lose that. Nothing was undone."


async def undo_import(log: Log, key: Key, experiment_id: str, revision: int, has_run: bool) -> Experiment | None:
    """Go back to what the experiment was before `revision`, its latest. Return None if that revision created it."""
    key.require("editor", "undo an import")
    await experiments.current(log, experiment_id)  # Refuses an experiment that does not exist.
    last_two: deque[Message] = deque(maxlen=2)
    async for message in one_by_one(log.stream, subjects.experiment(experiment_id)):
        last_two.append(message)
    *earlier, latest = [(await log.decode(message, records=False)).event for message in last_two]
    if not (isinstance(latest, ExperimentSaved) and latest.edited and latest.experiment.revision == revision):
        raise Conflict(_CHANGED)

    match earlier:
        case [ExperimentSaved(experiment=before)]:
            return await _restore(log, key, before, revision)
        case [ExperimentWithdrawn()]:
            pass
        case _ if revision > 1:
            raise Conflict("What the experiment was before this import is no longer stored.")
    if has_run:
        raise Conflict("The experiment has run since this import, so it stays. Delete its executions to undo it.")
    withdrawn = ExperimentWithdrawn(at=now(), experiment=experiment_id, revision=revision)
    if not await log.append(withdrawn, after=last_two[-1].sequence):
        raise Conflict(_CHANGED)
    return None


async def _restore(log: Log, key: Key, before: Experiment, revision: int) -> Experiment:
    def change(known: ExperimentRevision | None) -> Experiment:
        if known is None or known.revision != revision:
            raise Conflict(_CHANGED)
        return before

    return await experiments.edit(log, key, before.id, change)
