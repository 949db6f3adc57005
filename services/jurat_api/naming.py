"""Sends the judge's reasons to the importer to be sorted into kinds, and saves the answer."""

import asyncio
from weakref import WeakValueDictionary

from jurat_api.backend import Backend
from jurat_bus.importer_requests import NAMING
from jurat_commands.failure_names import save_names
from jurat_domain.experiment import Experiment, Judge
from jurat_domain.failures.naming import ReasonsToSort, choose_reasons, known_kinds, reason_to_show
from jurat_domain.failures.report import Naming, NamingRequest
from jurat_domain.refusals import Unavailable
from jurat_views.failures import Scope, read_tally, runs_at

_NO_MODEL = "there is no model to name with: name one (--judge), give the experiment a judge, or set JURAT_JUDGE"

_under_way: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()
"""A lock for each project and experiment whose failures this process is having named."""


async def name_reasons(jurat: Backend, experiment: Experiment, scope: Scope, request: NamingRequest) -> Naming:
    """Name the reasons. If that is under way already, only wait for it, so that a double click pays once."""
    judge = _choose_judge(experiment, request, jurat.settings.judge)
    if judge is None:
        return Naming(model=None, problem=_NO_MODEL)
    lock = _under_way.setdefault((jurat.log.project, experiment.id), asyncio.Lock())
    is_repeat = lock.locked()
    async with lock:
        return Naming(model=judge.model) if is_repeat else await _name(jurat, judge, scope, request)


def _choose_judge(experiment: Experiment, request: NamingRequest, servers_default: str | None) -> Judge | None:
    if experiment.judge and request.judge in (None, experiment.judge.model):
        return experiment.judge
    model = request.judge or request.default_judge or servers_default
    return Judge(model=model) if model else None


async def _name(jurat: Backend, judge: Judge, scope: Scope, request: NamingRequest) -> Naming:
    tally = await read_tally(jurat.queries, scope, request)
    chosen = choose_reasons(tally, request.rename)
    sizes = {runs[0].position: len(runs) for runs in chosen}
    found = await runs_at(jurat.queries, sizes)
    positions = [position for position in sizes if position in found]
    if not positions:
        return Naming(model=judge.model)
    runs = [found[position] for position in positions]
    kinds = [] if request.rename else known_kinds(tally)
    to_sort = ReasonsToSort(judge=judge, reasons=list(map(reason_to_show, runs)), known_kinds=kinds)
    try:
        answer = await NAMING.ask(jurat.log, to_sort)
    except Unavailable as outage:
        return Naming(model=judge.model, problem=str(outage))
    await jurat.write(save_names(jurat.log, runs, answer, judge.model))
    sorted_runs = sum(sizes[positions[index]] for index in answer.kinds)
    return Naming(model=judge.model, runs=sorted_runs, usage=answer.usage, problem=answer.problem)
