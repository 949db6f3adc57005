"""Shows the experiments with their standing verdicts."""

import shlex
from typing import Annotated

from fastapi import Query, Response

from jurat_api.backend import Jurat
from jurat_api.routes.verdicts import list_verdicts
from jurat_api.web.auth import User, page_router
from jurat_domain.base import DEFAULT_PROJECT
from jurat_domain.execution import Score
from jurat_domain.limits import MAX_AGENTS
from jurat_domain.pages import ExecutionQuery, PageQuery
from jurat_domain.staleness import StandingVerdict, VerdictQuery
from jurat_views.trends import trends
from jurat_views.verdicts import selectors_shown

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
    wanted = sum(map(len, (await selectors_shown(jurat.queries, experiments.data)).values()))
    return user.page(
        "home.html",
        experiments=experiments,
        standings=await standings(jurat, VerdictQuery(cursor=str(after), limit=wanted)) if wanted else {},
        running=await jurat.queries.executions(ExecutionQuery(status="running", limit=RUNNING)),
        home=jurat.settings.home,
        default_judge=jurat.settings.judge,
        sample=_sample_commands(jurat, user),
    )


def _sample_commands(jurat: Jurat, user: User) -> str:
    """Write the commands that run the starter project here. Without the exports, it would start a stack of its own."""
    if jurat.settings.home and user.key.may("admin"):
        settings = {"JURAT_HOME": str(jurat.settings.home)}
    else:
        settings = {"JURAT_URL": str(user.request.base_url).rstrip("/"), "JURAT_API_KEY": "ADMIN_KEY"}
    if user.project != DEFAULT_PROJECT:
        settings["JURAT_PROJECT"] = user.project
    exports = [f"export {name}={shlex.quote(value)}" for name, value in settings.items()]
    return "\n".join([*exports, "jurat init first-evals", "cd first-evals", "jurat run"])


async def standings(jurat: Jurat, query: VerdictQuery) -> dict[str, list[tuple[StandingVerdict, list[Score]]]]:
    verdicts = (await list_verdicts(jurat, query)).data
    scores = await trends(jurat.queries, [(verdict.experiment, verdict.agent) for verdict in verdicts], TREND)
    found: dict[str, list[tuple[StandingVerdict, list[Score]]]] = {}
    for verdict, trend in zip(verdicts, scores, strict=True):
        found.setdefault(verdict.experiment, []).append((verdict, trend))
    return found
