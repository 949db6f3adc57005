"""Inject faults into a three-node cluster, and check that nothing is lost. See docs/reliability.md."""

import argparse
import asyncio
import os
import shutil
import signal
import sys
import tempfile
from collections import Counter, defaultdict
from functools import partial
from statistics import median
from time import monotonic

import structlog

from tests.chaos.checker import check
from tests.chaos.faults import OUTAGES
from tests.chaos.ordeals import ORDEALS
from tests.chaos.storm import Options, deal, staged, storm
from tests.support.model import ScriptedModel

GOAL = 15
tell = partial(print, flush=True)


def seconds_between(start, end, struck):
    """Leaves out the time in which another fault stopped all work."""
    outages = [strike for strike in struck if strike.kind in OUTAGES]
    return end - start - sum(max(0, min(end, each.ended) - max(start, each.began)) for each in outages)


def report(struck, witness):
    rows = defaultdict(list)
    for strike in struck:
        moments = (*witness.recovery(strike.ended), witness.held_up(strike.ended))
        seconds = [seconds_between(strike.ended, moment, struck) for moment in moments]
        rows[strike.kind].append(seconds)
        rows["all"].append(seconds)
        if max(seconds) > GOAL:
            tell(f"over {GOAL} s: {strike.kind} {strike.target}:", *(f"{s:.1f}" for s in seconds))
    tell("Seconds from the end of each fault:")
    tell("| Fault | Times | New run judged | Shown | Last held run moves | (median / worst / over the goal)")
    for kind, measured in sorted(rows.items()):
        cells = (f"{median(c):.1f} / {max(c):.1f} / {sum(s > GOAL for s in c)}" for c in zip(*measured, strict=True))
        tell(f"| {kind} | {len(measured)} | {' | '.join(cells)} |")


async def checked(rig, load, witness):
    findings, log = await check(rig, witness.stored, load)
    findings += [f"stopped by itself: {child.name}" for child in rig.services if child.exited]
    tell(dict(Counter(type(stored.event).__name__ for stored in log)))
    tell(f"{len(log)} events in the log, {len(witness.stored)} witnessed, {len(findings)} findings")
    tell(*findings[:30], dict(Counter(finding.partition(":")[0] for finding in findings)), sep="\n")
    return findings


async def main(folder, model, options, ordeals):
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)  # To unmount.
    async with staged(folder, model, options) as (rig, load, witness):
        began, kinds = monotonic(), deal(options)
        if "full_disk" in kinds and not rig.disk.mounted:
            tell("The full disk is left out: no tmpfs was mounted, which takes root on Linux.")
            kinds = [kind for kind in kinds if kind != "full_disk"]
        if options.plain:
            kinds = [kind for kind in kinds if kind != "partition"]
        struck = await storm(rig, load, witness, kinds, tell)
        tell(f"{len(struck)} faults in {monotonic() - began:.0f} s; load {os.getloadavg()} on {os.cpu_count()} cores")
        findings = await checked(rig, load, witness)
        report(struck, witness)
        if findings or len(struck) < len(kinds):
            return 1
        for ordeal in ORDEALS if ordeals else ():
            async with asyncio.timeout(options.limit):
                tell(f"{ordeal.__name__}: well again after {await ordeal(rig, load, witness):.1f} s")
            if await checked(rig, load, witness):
                return 1
    return 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    for name, default in vars(Options()).items():
        shape = {"action": "store_true"} if default is False else {"type": type(default), "default": default}
        parser.add_argument(f"--{name.replace('_', '-')}", **shape)
    parser.add_argument("--ordeals", action=argparse.BooleanOptionalAction, default=True)
    arguments = vars(parser.parse_args())
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    ordeals, folder = arguments.pop("ordeals"), tempfile.mkdtemp(prefix="jurat-chaos-")
    tell(f"The logs are in {folder}, and stay there if the run fails.")
    with ScriptedModel(remember=False).serving() as model:
        status = asyncio.run(main(folder, model, Options(**arguments), ordeals))
    if not status:
        shutil.rmtree(folder)
    sys.exit(status)
