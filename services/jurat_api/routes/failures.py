"""Groups an experiment's failed runs into kinds."""

from typing import Annotated

from fastapi import Query

from jurat_api.backend import Caller, Jurat
from jurat_api.naming import name_reasons
from jurat_api.router import keyed_router
from jurat_bus.log import now
from jurat_commands import experiments
from jurat_domain.base import Id
from jurat_domain.experiment import Experiment
from jurat_domain.failures.report import FailureQuery, Failures, NamingRequest
from jurat_views.failures import Scope, choose_scope, read_failures

router = keyed_router("failures")


@router.get("/experiments/{id}/failures")
async def get_failures(jurat: Jurat, id: Id, query: Annotated[FailureQuery, Query()]) -> Failures:
    """Group the failed runs of a window or an execution. It uses remembered names, and calls no model."""
    experiment = await jurat.call(experiments.current(jurat.log, id))
    return await read_failures(jurat.queries, await _scope(jurat, experiment, query), query)


@router.post("/experiments/{id}/failures/names")
async def name_failures(jurat: Jurat, key: Caller, id: Id, request: NamingRequest) -> Failures:
    """Have a model sort the judge's new reasons into kinds, then group. If the model fails, `naming` says why."""
    key.require("editor", "have a model name failures")
    experiment = await jurat.call(experiments.current(jurat.log, id))
    scope = await _scope(jurat, experiment, request)
    naming = await name_reasons(jurat, experiment, scope, request)
    failures = await read_failures(jurat.queries, scope, request)
    failures.naming = naming
    return failures


async def _scope(jurat: Jurat, experiment: Experiment, query: FailureQuery) -> Scope:
    await jurat.catch_up()
    return await choose_scope(jurat.queries, experiment.id, query, experiment.window, now())
