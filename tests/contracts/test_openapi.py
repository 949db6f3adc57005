"""Generated requests against the real API. No service that calls out is running."""

import asyncio
import sys
from pathlib import Path

import pytest

from tests.support.cluster import ADMIN_KEY
from tests.support.projects import checked, project

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
LEFT_OUT = "^(rebuild|take_run|create_webhook|import_document|generate|name_failures)$"
"""These wait, drop the read models, or name a host to call."""


@pytest.mark.long
async def test_no_request_gets_a_server_error_or_an_undescribed_answer(idle, tmp_path):
    await idle.start("api", "projector", "scheduler", "verdict")
    execution = await idle.launch(project(checked(), {"id": "bot", "kind": "external"}))
    offer = (await idle.http.post("/agents/bot/take", params={"wait": 10})).json()
    head = {"specversion": "1.0", "source": "test", "id": "1", "type": "jurat.RunFailed.v1"}
    await idle.client.publish_event(head | {"data": {"run_id": offer["run_id"], "message": "No.", "fault": "agent"}})
    await idle.wait(execution)

    # Generated ids would only ever be answered with 404.
    known = {"executions": execution, "runs": offer["run_id"], "agents": "bot", "experiments": "exp"}
    config = '[parameters]\n"query.wait" = 0\n"query.project" = "default"\n' + "".join(
        f'[[operations]]\ninclude-path-regex = "^/v1/{kind}/"\n'
        f'parameters = {{ id = "{id}", wait = 0, selector = "bot" }}\n'
        for kind, id in known.items()
    )
    (tmp_path / "schemathesis.toml").write_text(config)
    process = await asyncio.create_subprocess_exec(
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{idle.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {ADMIN_KEY}", "--checks", CHECKS),
        *("--exclude-operation-id-regex", LEFT_OUT, "--phases", "fuzzing", "--max-examples", "4"),
        *("--seed", "1", "--generation-database", "none", "--suppress-health-check", "all", "--no-shrink"),
        *("--request-timeout", "20", "--max-redirects", "0", "--no-color"),
        cwd=tmp_path,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    report, _ = await process.communicate()
    print(report.decode())
    assert process.returncode == 0
