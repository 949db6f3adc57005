"""Saves and reads experiments."""

from collections.abc import Callable
from functools import cache
from typing import TypeVar

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_bus.messages import one_by_one
from jurat_bus.stream import Message
from jurat_commands.single_flight import SingleFlight
from jurat_domain.authoring.overwrites import refusal_to_overwrite
from jurat_domain.base import digest
from jurat_domain.events import ExperimentSaved, ExperimentWithdrawn
from jurat_domain.experiment import Experiment, ExperimentRevision
from jurat_domain.keys import Key
from jurat_domain.limits import MAX_SCENARIOS
from jurat_domain.project import ProjectExperiment
from jurat_domain.refusals import Conflict, NotFound, refusing_invalid
from jurat_domain.scenario_pages import in_pages
from jurat_domain.workspace import Workspace

E = TypeVar("E", bound=Experiment)


@cache
def _revisions(_log: Log) -> SingleFlight[ExperimentSaved | None]:
    """Cache decoded revisions by log sequence, with room for one experiment of the maximum size."""
    return SingleFlight(
        MAX_SCENARIOS + 1000, weigh=lambda saved: 100 + len(saved.experiment.scenarios if saved else ())
    )


async def _decode(log: Log, message: Message) -> ExperimentSaved | None:
    async def load() -> ExperimentSaved | None:
        saved = (await log.decode(message, records=False)).event
        return saved if isinstance(saved, ExperimentSaved) else None

    return await _revisions(log.root).get(message.sequence, load)


async def _current(log: Log, experiment_id: str) -> tuple[ExperimentRevision | None, int]:
    if (message := await log.stream.last(subjects.experiment(experiment_id))) is None:
        return None, 0
    saved = await _decode(log, message)
    return saved.experiment if saved else None, message.sequence


async def current(log: Log, experiment_id: str) -> ExperimentRevision:
    experiment, sequence = await _current(log, experiment_id)
    if experiment:
        return experiment
    if sequence and not await _withdrawn(log, experiment_id):
        raise Conflict(f"the saved experiment '{experiment_id}' is damaged: run `jurat doctor`, or apply it again")
    raise NotFound(f"there is no experiment '{experiment_id}'")


async def exists(log: Log, experiment_id: str) -> bool:
    experiment, sequence = await _current(log, experiment_id)
    return bool(experiment or (sequence and not await _withdrawn(log, experiment_id)))


async def _withdrawn(log: Log, experiment_id: str) -> ExperimentWithdrawn | None:
    return await log.last(subjects.experiment(experiment_id), ExperimentWithdrawn)


async def _next_revision(log: Log, known: ExperimentRevision | None, experiment: Experiment) -> ExperimentRevision:
    last = known or await _withdrawn(log, experiment.id)
    return as_revision(experiment, last.revision + 1 if last else 1)


def as_revision(experiment: Experiment, revision: int) -> ExperimentRevision:
    return ExperimentRevision.model_construct(**{**vars(experiment), "revision": revision})


def _workspaces(experiment: Experiment | None) -> dict[str | None, Workspace]:
    """Map scenario ids to workspaces. The experiment's shared workspace has the key None."""
    if experiment is None:
        return {}
    holders = [(None, experiment.workspace), *((s.id, s.workspace) for _, s in experiment.non_plain_scenarios())]
    return {holder: workspace for holder, workspace in holders if workspace}


def _require_admin_for_code(key: Key, known: Experiment | None, experiment: Experiment) -> None:
    # Changing a workspace takes an admin, since it reads the server's files and runs commands.
    if _workspaces(known) != _workspaces(experiment):
        key.require("admin", f"set or change a workspace of the experiment '{experiment.id}'")
    if key.role != "admin" and not _custom_checks(experiment) <= _custom_checks(known):
        key.require("admin", f"add or change a custom check of the experiment '{experiment.id}'")


def _custom_checks(experiment: Experiment | None) -> set[str]:
    """Hash each custom check with the pin of its code."""
    if experiment is None:
        return set()
    pins = {name: digest(sources) for name, sources in experiment.check_sources.items()}
    return {*pins.values(), *(digest(check, pins.get(check.code_key)) for _, check in experiment.custom_checks())}


async def _unseen_edit(log: Log, known: ExperimentRevision, exported: int | None) -> int | None:
    """Find an edit made after revision `exported`. If the file is not an export, check only the latest revision."""
    if exported is None or exported > known.revision:
        message = await log.stream.last(subjects.experiment(known.id))
        last = await _decode(log, message) if message else None
        return known.revision if last and (last.edited or last.from_export) else None
    async for message in one_by_one(log.stream, subjects.experiment(known.id)):
        if (saved := await _decode(log, message)) and saved.edited and saved.experiment.revision > exported:
            return saved.experiment.revision
    return None


async def _refuse_lost_edit(log: Log, known: ExperimentRevision | None, experiment: ProjectExperiment) -> None:
    if known and not _is_same(known, experiment) and (edited := await _unseen_edit(log, known, experiment.revision)):
        raise refusal_to_overwrite(known, edited, experiment)


def _is_same(known: ExperimentRevision, experiment: Experiment) -> bool:
    return vars(known) == vars(as_revision(experiment, known.revision))


async def require_may_save(log: Log, key: Key, experiment: ProjectExperiment, overwrite: bool) -> None:
    known, _ = await _current(log, experiment.id)
    _require_admin_for_code(key, known, experiment)
    if known and not overwrite:
        await _refuse_lost_edit(log, known, _paged(experiment))


def _paged(experiment: E) -> E:
    return experiment.model_copy(update={"scenarios": in_pages(experiment.scenarios)})


async def save(log: Log, key: Key, experiment: ProjectExperiment, overwrite: bool) -> tuple[ExperimentRevision, bool]:
    """Return the experiment's revision, and whether the revision is new."""
    key.require("editor", "save an experiment")
    experiment = _paged(experiment)
    while True:
        known, sequence = await _current(log, experiment.id)
        _require_admin_for_code(key, known, experiment)
        if known and _is_same(known, experiment):
            return known, False
        if not overwrite:
            await _refuse_lost_edit(log, known, experiment)
        revision = await _next_revision(log, known, experiment)
        saved = ExperimentSaved(at=now(), experiment=revision, from_export=experiment.revision is not None)
        if await log.append(saved, after=sequence):
            return revision, True


async def edit(
    log: Log, key: Key, experiment_id: str, change: Callable[[ExperimentRevision | None], Experiment]
) -> ExperimentRevision:
    """Save `change(current)`, where current is None for a new experiment. Retry after a concurrent save."""
    key.require("editor", "edit an experiment")
    while True:
        known, sequence = await _current(log, experiment_id)
        with refusing_invalid():
            experiment = Experiment.model_validate({k: v for k, v in vars(change(known)).items() if k != "revision"})
        experiment = _paged(experiment)
        _require_admin_for_code(key, known, experiment)
        if known and _is_same(known, experiment):
            return known
        revision = await _next_revision(log, known, experiment)
        if await log.append(ExperimentSaved(at=now(), experiment=revision, edited=True), after=sequence):
            return revision
