"""Imports test cases from a table or another tool's file."""

import asyncio

from jurat_bus.log import Log
from jurat_commands import agents, drafts, experiments
from jurat_domain.authoring.drafts import MAX_DOCUMENT, Drafted
from jurat_domain.authoring.tables import Cases, JoinOptions, TableOptions, with_agent, with_cases, without_code
from jurat_domain.experiment import ExperimentRevision
from jurat_domain.keys import Key
from jurat_domain.refusals import Refusal
from jurat_formats.places import errors_at


async def import_table(log: Log, key: Key, experiment_id: str, content: bytes, options: TableOptions) -> Drafted:
    from jurat_formats.cases import read_cases  # Slow to import.

    key.require("editor", "import test cases")
    with errors_at(options.name):
        if (cases := await asyncio.to_thread(read_cases, options.name, content, options)) is None:
            raise Refusal(f"is not a table, and a document may have up to {MAX_DOCUMENT:,} characters")
    return await import_cases(log, key, experiment_id, cases, options)


async def import_cases(log: Log, key: Key, experiment_id: str, cases: Cases, options: JoinOptions) -> Drafted:
    key.require("editor", "import test cases")
    if not key.may("admin"):
        cases = without_code(cases)
    if options.agent and options.save:
        await agents.select(log, options.agent)
    return await drafts.merge_into(
        log, key, experiment_id, lambda known: with_cases(known, experiment_id, cases, options), options.save
    )


async def add_agent(log: Log, key: Key, experiment_id: str, agent: str) -> ExperimentRevision:
    await agents.select(log, agent)
    found = await experiments.current(log, experiment_id)
    return await experiments.edit(log, key, experiment_id, lambda known: with_agent(known or found, agent))
