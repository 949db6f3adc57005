"""Importing test cases from a table or another tool's file."""

import asyncio

from jurat_bus.log import Log
from jurat_commands import agents, experiments
from jurat_domain.drafts import MAX_DOCUMENT, Drafted
from jurat_domain.experiment import Experiment, ExperimentRevision
from jurat_domain.keys import Key
from jurat_domain.refusals import NotFound, Refusal, refusing_invalid
from jurat_domain.tables import TableOptions, with_agent, with_cases
from jurat_formats.cases import read_cases


async def import_table(log: Log, key: Key, experiment_id: str, content: bytes, options: TableOptions) -> Drafted:
    key.require("editor", "import test cases")
    if options.agent and options.save:
        await agents.select(log, options.agent)
    if (cases := await asyncio.to_thread(read_cases, options.name, content)) is None:
        raise Refusal(f"{options.name} is not a table, and a document may have up to {MAX_DOCUMENT:,} characters")
    drafts = []

    def change(known: ExperimentRevision | None) -> Experiment:
        drafts.append(with_cases(known, experiment_id, cases, options))
        return drafts[-1].experiment

    if options.save:
        saved = await experiments.edit(log, key, experiment_id, change)
        return drafts[-1].model_copy(update={"revision": saved.revision})
    try:
        known = await experiments.current(log, experiment_id)
    except NotFound:
        known = None
    with refusing_invalid():
        Experiment.model_validate({k: v for k, v in vars(change(known)).items() if k != "revision"})
    return drafts[-1]


async def add_agent(log: Log, key: Key, experiment_id: str, agent: str) -> ExperimentRevision:
    await agents.select(log, agent)
    found = await experiments.current(log, experiment_id)
    return await experiments.edit(log, key, experiment_id, lambda known: with_agent(known or found, agent))
