"""Imports runs recorded elsewhere: the transcripts are uploaded first, then an execution judges them."""

import asyncio

from jurat_bus import subjects
from jurat_bus.log import Log
from jurat_commands import agents, experiments, launches
from jurat_commands.masking import mask_record
from jurat_commands.plans import require_not_deleted
from jurat_domain.exchange.imports import ImportRequest, Upload
from jurat_domain.execution import Execution
from jurat_domain.experiment import ExperimentRevision
from jurat_domain.keys import Key
from jurat_domain.launch import LaunchOptions, plan_launch
from jurat_domain.masking import Masking
from jurat_domain.plan import Origin, PinnedAgent, Plan, run_id
from jurat_domain.record import Transcript
from jurat_domain.refusals import Conflict, NotFound, Refusal
from jurat_domain.scenario import Scenario
from jurat_domain.secrets import Secrets
from jurat_domain.selection import no_such_scenario
from jurat_domain.text import shorten
from jurat_domain.versions import split_selector
from jurat_formats.env_secrets import env_secrets

UPLOADED = "uploaded"


class MaskedTranscript(Transcript):
    masking: Masking | None = None


async def upload(log: Log, key: Key, execution: str, upload: Upload, secrets: Secrets) -> None:
    key.require("editor", "import runs")
    if await log.was_launched(execution):
        raise Conflict("this import is launched already")
    scenario = None
    if upload.experiment and upload.scenario:
        scenario = _scenario(await experiments.current(log, upload.experiment), upload.scenario)
    secrets = secrets.including(env_secrets())

    async def store(slot: int, transcript: Transcript) -> None:
        masked = MaskedTranscript.model_construct(**vars(transcript))
        masked.record, masked.masking = await mask_record(transcript.record, secrets, scenario)
        if fault := transcript.fault:
            masked.fault = fault.model_copy(update={"message": shorten(secrets.mask(fault.message))})
        subject = subjects.run(run_id(execution, slot), UPLOADED)
        await log.blobs.put(subject, UPLOADED, masked.model_dump_json().encode())

    await asyncio.gather(*(store(slot, each) for slot, each in enumerate(upload.transcripts, upload.first)))


async def uploaded(log: Log, run: str) -> MaskedTranscript | None:
    try:
        content = await log.blobs.get(subjects.run(run, UPLOADED), UPLOADED)
        return MaskedTranscript.model_validate_json(content, extra="ignore")
    except ValueError:
        return None


async def discard_uploads(log: Log, execution: str) -> None:
    await log.blobs.erase(subjects.runs(execution, UPLOADED))


def _scenario(experiment: ExperimentRevision, scenario_id: str) -> Scenario:
    if scenario := experiment.scenario(scenario_id):
        return scenario
    raise no_such_scenario(scenario_id, experiment.scenario_ids())


async def prepare(log: Log, request: ImportRequest, origin: Origin) -> Plan:
    """Plan the import. Save a new agent revision last, so that a refused import saves nothing."""
    experiment = await experiments.current(log, request.experiment)
    scenario = _scenario(experiment, request.scenario)
    try:
        version = await agents.select(log, request.agent)
    except NotFound as missing:
        raise Refusal.at(["agent"], f"{missing}. One that runs elsewhere is declared with kind: external") from None
    options = LaunchOptions(
        repetitions=request.runs, **request.model_dump(include={"concurrency", "judge", "default_judge", "patience"})
    )
    pinned = PinnedAgent(**vars(version), selector=request.agent)
    plan = plan_launch(experiment.model_copy(update={"scenarios": [scenario]}), [pinned], options, origin)
    plan.all_scenarios = len(experiment.scenarios) == 1
    if request.revision:
        version = await agents.deploy(log, split_selector(request.agent)[0], request.revision, reported=True)
        # Pin an older revision by number, so that its runs do not count for `bot` or `bot@prod`.
        selected = (await agents.select(log, request.agent)).version == version.version
        selector = request.agent if selected else f"{version.id}@{version.version}"
        plan.agents = [PinnedAgent(**vars(version), selector=selector)]
    return plan


async def launch(log: Log, key: Key, execution: str, request: ImportRequest) -> Execution:
    key.require("editor", "import runs")
    await require_not_deleted(log, execution)
    try:
        plan = await prepare(log, request, "upload")
    except Refusal:
        if not await log.was_launched(execution):
            await discard_uploads(log, execution)
        raise
    return await launches.start(log, key, plan, execution)
