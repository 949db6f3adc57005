"""Lints an experiment."""

import asyncio

from jurat_api.router import keyed_router
from jurat_domain.authoring.lint import Hint, lint
from jurat_domain.experiment import Experiment
from jurat_domain.pages import Page

router = keyed_router("lint")


@router.post("/lint")
async def lint_experiment(experiment: Experiment) -> Page[Hint]:
    """List all hints on the evaluations, in one page. Nothing is saved."""
    return Page(data=await asyncio.to_thread(lint, experiment))
