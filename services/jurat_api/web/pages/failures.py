"""Shows an experiment's failures by kind, and lets an editor have a model name them."""

from collections.abc import Mapping

from fastapi import Request, Response

from jurat_api.backend import Jurat
from jurat_api.routes.failures import get_failures, name_failures
from jurat_api.web.auth import User, page_router
from jurat_api.web.forms import parse_form, pick
from jurat_domain.base import Id
from jurat_domain.failures.naming import MAX_REASONS
from jurat_domain.failures.report import FailureQuery, Failures, NamingRequest
from jurat_domain.refusals import Refusal
from jurat_formats.failure_notes import GROUPED_BY, notes_on

_FILTERS = ("since", "execution", "agent", "version", "tag", "limit")

router = page_router()


@router.get("/experiments/{id}/failures")
async def failures_page(jurat: Jurat, user: User, id: Id, request: Request) -> Response:
    typed = pick(request.query_params, *_FILTERS)
    try:
        query = parse_form(FailureQuery, typed)
    except Refusal as refusal:
        return user.page("failures.html", refusal, experiment=id, typed=typed, failures=None)
    return _show(user, await get_failures(jurat, id, query), typed)


@router.post("/experiments/{id}/failures")
async def name_from_page(jurat: Jurat, user: User, id: Id, request: Request) -> Response:
    typed = pick(await request.form(), *_FILTERS)
    return _show(user, await name_failures(jurat, user.key, id, parse_form(NamingRequest, typed)), typed)


def _show(user: User, failures: Failures, typed: Mapping[str, str]) -> Response:
    return user.page(
        "failures.html",
        experiment=failures.experiment,
        typed=typed,
        failures=failures,
        notes=notes_on(failures),
        grouped_by=GROUPED_BY,
        max_reasons=MAX_REASONS,
    )
