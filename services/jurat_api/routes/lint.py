"""Lints an experiment."""

import asyncio
from typing import Annotated

from fastapi import Body
from pydantic import SkipValidation

from jurat_api.router import keyed_router, validated_in_thread
from jurat_domain.authoring.lint import Hint, lint
from jurat_domain.experiment import Experiment
from jurat_domain.pages import Page

router = keyed_router("lint")


@router.post("/lint")
async def lint_experiment(experiment: Annotated[Experiment, SkipValidation, Body()]) -> Page[Hint]:
    """List all hints on the evaluations, in one page. Nothing is saved."""
    return Page(data=await asyncio.to_thread(lint, await validated_in_thread(Experiment, experiment)))
