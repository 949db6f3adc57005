"""Lints an experiment."""

import asyncio
from typing import Annotated

from fastapi import Body
from pydantic import SkipValidation

from jurat_api.router import keyed_router
from jurat_domain.authoring.lint import Hint, lint
from jurat_domain.experiment import Experiment
from jurat_domain.pages import Page
from jurat_domain.refusals import refusing_invalid

router = keyed_router("lint")


@router.post("/lint")
async def lint_experiment(experiment: Annotated[Experiment, SkipValidation, Body()]) -> Page[Hint]:
    """List all hints on the evaluations, in one page. Nothing is saved."""
    return Page(data=await asyncio.to_thread(_validate_and_lint, experiment))


def _validate_and_lint(body: object) -> list[Hint]:
    """Validate here, in a thread: FastAPI would hold up every other request while it reads many schemas."""
    with refusing_invalid():
        return lint(Experiment.model_validate(body))
