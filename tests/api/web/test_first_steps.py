"""What the empty home page says leads to a passing verdict."""

import asyncio
import os
import re
import subprocess
from html import unescape
from pathlib import Path

from tests.api.web.filling import click, press, words
from tests.support.cluster import ADMIN_KEY
from tests.support.command import JURAT


async def test_the_steps_with_a_model_key_lead_to_a_pass(cluster, visitor):
    admin = await visitor()
    home = await admin.get("/")
    assert "OPENAI_API_KEY" in words(home)

    form = await click(admin, home, "Create an agent")
    await press(admin, form, "Create", id="support", model="openai/agent", system="Answer politely.")

    assert "Under Agents, put the agent's id. Under Judge, name the model" in words(home)
    form = await click(admin, home, "Write a scenario")
    scenario = {"prompt": "Where is my order?", "expectation": "Answers."}
    saved = await press(admin, form, "Create", id="orders", agents="support", judge="openai/agent", **scenario)

    assert "Open the experiment, and press Launch." in words(home)
    running = await press(admin, await click(admin, saved, "orders"), "Launch")
    await cluster.wait(running.url.path.rpartition("/")[2])
    assert "support v1 100% ✓ pass" in words(await admin.get("/"))


async def test_the_commands_without_a_model_key_lead_to_a_pass_in_the_pages_project(cluster, visitor, model, tmp_path):
    admin = await visitor()
    home = await admin.get("/projects/team/")
    assert "In the place of ADMIN_KEY, put the key of an admin." in words(home)
    commands = unescape(re.search(r'id="without-key">.*?<pre>(.*?)</pre>', home.text, re.DOTALL)[1])

    shell = {"PATH": f"{Path(JURAT).parent}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    shell["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
    script = ["sh", "-ec", commands.replace("ADMIN_KEY", ADMIN_KEY)]
    done = await asyncio.to_thread(subprocess.run, script, cwd=tmp_path, env=shell, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert "shop v1 100% ✓ pass" in words(await admin.get("/projects/team/"))
    assert model.requests == []
