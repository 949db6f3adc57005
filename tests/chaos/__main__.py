"""Inject faults into a three-node cluster, and check that nothing is lost. See docs/reliability.md."""

import argparse
import asyncio
import os
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from functools import partial
from statistics import median
from time import monotonic

import structlog

from tests.chaos.checker import check
from tests.chaos.ordeals import ORDEALS
from tests.chaos.storm import Options, deal, staged, storm
from tests.support.model import ScriptedModel

GOAL = 15
tell = partial(print, flush=True)


def report(struck, witness):
    rows = defaultdict(list)
    for at, kind, target in struck:
        seconds = (*witness.recovery(at), witness.held_up(at))
        rows[kind].append(seconds)
        rows["all"].append(seconds)
        if max(seconds) > GOAL:
            tell(f"over {GOAL} s: {kind} {target} at {at - struck[0][0]:.0f} s:", *(f"{s:.1f}" for s in seconds))
    tell("| Fault | Times | New run judged | Shown | Last held run moves | (median / worst / over the goal)")
    for kind, measured in sorted(rows.items()):
        cells = (f"{median(c):.1f} / {max(c):.1f} / {sum(s > GOAL for s in c)}" for c in zip(*measured, strict=True))
        tell(f"| {kind} | {len(measured)} | {' | '.join(cells)} |")


async def checked(rig, load, witness):
    findings, log = await check(rig, witness.stored, load.launched)
    findings += [f"stopped by itself: {child.name}" for child in rig.services if child.exited]
    tell(dict(Counter(type(stored.event).__name__ for stored in log)))
    tell(f"{len(log)} events in the log, {len(witness.stored)} witnessed, {len(findings)} findings")
    tell(*findings[:30], dict(Counter(finding.partition(":")[0] for finding in findings)), sep="\n")
    return findings


async def main(folder, model, options, ordeals):
    async with staged(folder, model, options) as (rig, load, witness):
        began, kinds = monotonic(), deal(options)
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
    tell(f"Data and logs are in {folder}, and stay there if the run fails.")
    with ScriptedModel(remember=False).serving() as model:
        status = asyncio.run(main(folder, model, Options(**arguments), ordeals))
    if not status:
        shutil.rmtree(folder)
    sys.exit(status)
