"""Runs the example, and succeeds if the exact checks pass the careful agent and catch the hasty one."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

jurat = [sys.executable, "-m", "jurat_cli"]
project = Path(__file__).with_name("jurat.yaml")
home = os.environ.get("JURAT_HOME") or tempfile.mkdtemp(prefix="jurat-demo-")
env = {**os.environ, "JURAT_HOME": home, "JURAT_OUTPUT": "text"}
narrow = ["--judge", sys.argv[1]] if sys.argv[1:] else ["--experiment", "refunds"]

# `jurat run` exits 1 here, as it should: one of the two agents fails.
if (code := subprocess.run([*jurat, "run", project, *narrow], env=env).returncode) != 1:
    sys.exit(code or "The hasty agent was not caught.")
listed = subprocess.run([*jurat, "executions", "list", "--json"], env=env, stdout=subprocess.PIPE, check=True)
executions = json.loads(listed.stdout)["data"][: 1 + len(sys.argv[1:])]
if any(execution["counts"]["unjudged"] for execution in executions):
    sys.exit("Some runs could not be judged.")
if [agent["verdict"] for agent in executions[-1]["agents"]] != ["pass", "partial"]:
    sys.exit("The agents did not get the verdicts that they deserve.")
print("\nCaught: hasty said that it had refunded order A-1042, and never called issue_refund.")
print(f"To look closer: JURAT_HOME={home} {Path(sys.executable).with_name('jurat')} up")
