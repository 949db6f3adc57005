"""Shows the experiments with their standing verdicts."""

from typing import Annotated

from fastapi import Query, Response

from jurat_api.backend import Jurat
from jurat_api.routes.verdicts import list_verdicts
from jurat_api.web.auth import User, page_router
from jurat_domain.execution import Score
from jurat_domain.limits import MAX_AGENTS
from jurat_domain.pages import ExecutionQuery, PageQuery
from jurat_domain.staleness import StandingVerdict, VerdictQuery
from jurat_views.trends import trends

EXPERIMENTS = 12
RUNNING = 5
TREND = 12

router = page_router()


@router.get("/")
async def home(jurat: Jurat, user: User, cursor: Annotated[str | None, Query(max_length=15)] = None) -> Response:
    query = PageQuery(limit=EXPERIMENTS, cursor=cursor)
    experiments = await jurat.queries.experiments(query)
    # Convert to a verdict cursor: the verdicts of experiment N start at N * MAX_AGENTS.
    after = ((query.position or 0) + 1) * MAX_AGENTS - 1
    wanted = sum(len(experiment.agents) for experiment in experiments.data)
    return user.page(
        "home.html",
        experiments=experiments,
        standings=await standings(jurat, VerdictQuery(cursor=str(after), limit=wanted)) if wanted else {},
        running=await jurat.queries.executions(ExecutionQuery(status="running", limit=RUNNING)),
    )


async def standings(jurat: Jurat, query: VerdictQuery) -> dict[str, list[tuple[StandingVerdict, list[Score]]]]:
    verdicts = (await list_verdicts(jurat, query)).data
    scores = await trends(jurat.queries, [(verdict.experiment, verdict.agent) for verdict in verdicts], TREND)
    found: dict[str, list[tuple[StandingVerdict, list[Score]]]] = {}
    for verdict, trend in zip(verdicts, scores, strict=True):
        found.setdefault(verdict.experiment, []).append((verdict, trend))
    return found
