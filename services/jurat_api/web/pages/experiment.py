"""Shows an experiment, and launches it."""

import asyncio
import secrets
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Annotated

from fastapi import Form, Query, Response
from pydantic import BaseModel, Field

from jurat_api.backend import Jurat
from jurat_api.routes.definitions import export_experiment, get_experiment
from jurat_api.routes.executions import launch
from jurat_api.web.auth import User, page_router, redirect
from jurat_api.web.compare_links import to_previous
from jurat_api.web.forms import join_tags, parse_form, split_names, split_tags
from jurat_api.web.pages.home import standings
from jurat_api.web.production import production
from jurat_api.web.scenario_names import names_in
from jurat_domain.base import Id
from jurat_domain.experiment import Experiment
from jurat_domain.judging.review import ResultQuery
from jurat_domain.launch import LaunchRequest
from jurat_domain.pages import ExecutionQuery, PageQuery
from jurat_domain.refusals import Refusal
from jurat_domain.scenario import Scenario
from jurat_domain.scenario_pages import PagedScenarios
from jurat_domain.selection import selected_ids
from jurat_domain.staleness import VerdictQuery
from jurat_domain.standing import full_selector
from jurat_domain.versions import Selector
from jurat_views import review
from jurat_views.relatives import bases_of
from jurat_views.trends import tested_selectors, trends

SCENARIOS = 25
EXECUTIONS = 8
TAGS = 30
TO_REVIEW = 6
CHARTED = 30

router = page_router()
router.get("/experiments/{id}/export")(export_experiment)


class View(BaseModel):
    agent: Selector | None = None
    search: str = Field("", max_length=500)
    tag: str = Field("", max_length=500)
    start: int = Field(0, ge=0)


class LaunchForm(BaseModel):
    agents: str = ""
    repetitions: str = ""
    judge: str = ""
    tags: str = ""
    failed: bool = False
    once: str = Field(default_factory=secrets.token_hex)
    """An idempotency key, so that a double click launches once."""


@router.get("/experiments/{id}")
async def experiment_page(jurat: Jurat, user: User, id: Id, view: Annotated[View, Query()]) -> Response:
    return await _show(jurat, user, id, view)


@router.post("/experiments/{id}")
async def launch_experiment(jurat: Jurat, user: User, id: Id, typed: Annotated[LaunchForm, Form()]) -> Response:
    user.key.require("editor", "launch an execution")
    agents = list(dict.fromkeys(split_names(typed.agents)))
    given = {"experiment": id, "agents": agents, "repetitions": typed.repetitions, "judge": typed.judge}
    try:
        request = parse_form(LaunchRequest, given | {"tags": split_tags(typed.tags), "failed": typed.failed})
        execution = await launch(jurat, user.key, request, f"{typed.once} {request.model_dump_json()}")
    except Refusal as refusal:
        return await _show(jurat, user, id, View(), typed, refusal)
    return redirect(f"/executions/{execution.id}")


async def _show(
    jurat: Jurat, user: User, id: str, view: View, typed: LaunchForm | None = None, error: Refusal | None = None
) -> Response:
    experiment = await get_experiment(jurat, id)
    queries = jurat.queries
    # Call `standings` first: it waits for the read models to catch up.
    standing = await standings(jurat, VerdictQuery(experiment=id))
    tested, executions, failing, agreement, split, found = await asyncio.gather(
        tested_selectors(queries, id),
        queries.executions(ExecutionQuery(experiment=id, limit=3 * EXECUTIONS)),
        review.failing_evaluations(queries, id, PageQuery(limit=TO_REVIEW)),
        review.agreement(queries, id, PageQuery(limit=TO_REVIEW)),
        review.results(queries, id, ResultQuery(only="split", limit=TO_REVIEW)),
        asyncio.to_thread(_matching, experiment, view),
    )
    named = [selector for selector in map(full_selector, experiment.agents) if selector in tested]
    selectors = list(dict.fromkeys(named + tested))
    charted = full_selector(view.agent) if view.agent else next(iter(selectors), None)
    recent = executions.data[:EXECUTIONS]
    bases = await bases_of(queries, recent)
    to_review = [each.scenario for page in (failing, agreement, split) for each in page.data]
    tags = Counter(chain.from_iterable(experiment.scenario_tags()))
    agents = experiment.agents or [verdict.agent for verdict, _ in standing.get(id, [])]
    untouched = LaunchForm(
        agents=", ".join(agents), repetitions=str(experiment.repetitions), tags=join_tags([view.tag])
    )
    return user.page(
        "experiment.html",
        error,
        experiment=experiment,
        standing=standing.get(id, []),
        **await production(jurat, experiment, [verdict for verdict, _ in standing.get(id, [])], view.agent),
        selectors=selectors,
        charted=charted,
        scores=(await trends(queries, [(id, charted)], CHARTED))[0] if charted else [],
        executions=[(each, to_previous(each, own)) for each, own in zip(recent, bases, strict=True)],
        live=any(each.status == "running" for each in executions.data),
        names=names_in(experiment, to_review),
        failing=failing,
        agreement=agreement,
        split=split,
        view=view,
        found=found,
        tags=tags.most_common(TAGS),
        more_tags=max(0, len(tags) - TAGS),
        page_size=SCENARIOS,
        typed=typed or untouched,
        judge=experiment.judge.model if experiment.judge else jurat.settings.judge,
    )


def _matching(experiment: Experiment, view: View) -> Sequence[Scenario]:
    if view.tag:
        experiment = experiment.only(selected_ids(experiment, [], [view.tag]))
    scenarios = experiment.scenarios
    if not (wanted := view.search.strip().casefold()):
        return scenarios
    candidates = scenarios.on_pages_with(wanted) if isinstance(scenarios, PagedScenarios) else scenarios
    return [scenario for scenario in candidates if wanted in _searchable_text(scenario).casefold()]


def _searchable_text(scenario: Scenario) -> str:
    texts = [scenario.id, scenario.name, scenario.prompt, scenario.expectation, *scenario.turns, *scenario.tags]
    for evaluation in scenario.evaluations:
        texts += evaluation.id, evaluation.name, evaluation.judging_instructions
    return "\n".join(filter(None, texts))
