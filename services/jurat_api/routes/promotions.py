"""Makes a regression test of a run."""

from jurat_api.backend import Caller, Jurat
from jurat_api.router import keyed_router
from jurat_api.routes.runs import record_of
from jurat_commands.promotions import promote
from jurat_domain.authoring.promotions import Promoted, PromoteRequest
from jurat_domain.pages import RunId

router = keyed_router("promotions")


@router.post("/runs/{id}/promote", response_model_exclude_none=True)
async def promote_run(jurat: Jurat, key: Caller, id: RunId, request: PromoteRequest) -> Promoted:
    """Add a scenario of the run's user messages and failed evaluations to an experiment. A repeat adds nothing."""
    run = await jurat.queries.run(id)
    return await jurat.write(promote(jurat.log, key, run, await record_of(jurat.log, id), request))
