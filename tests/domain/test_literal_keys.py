import pytest

from jurat_domain.literal_keys import refuse_literal_keys
from jurat_domain.project import Project
from jurat_domain.refusals import Refusal, refusing_invalid
from tests.support.projects import BOT, checked, project

KEY = "sk-proj-" + "Ab3dEf6h" * 5
HEX = "9f86d081884c7d65" * 2
COMMAND = {"kind": "command", "command": "bot"}
HTTP = {"kind": "http", "url": "http://localhost/v1"}


def check(agent, **more):
    with refusing_invalid():
        refuse_literal_keys(Project.model_validate(project(checked(), agent | {"id": "a"}, **more)))


@pytest.mark.parametrize(
    ("field", "agent", "workspace"),
    [
        ("env.OPENAI_API_KEY", COMMAND | {"env": {"OPENAI_API_KEY": KEY}}, None),
        ("env.ANYTHING", COMMAND | {"env": {"ANYTHING": KEY}}, None),
        ("env.AZURE_KEY", COMMAND | {"env": {"AZURE_KEY": HEX}}, None),
        ("env.DB", COMMAND | {"env": {"DB": f"postgres://me:{HEX}@db/shop"}}, None),
        ("command[2]", COMMAND | {"command": ["bot", "--api-key", HEX]}, None),
        ("command[1]", COMMAND | {"command": ["bot", f"--token={HEX}"]}, None),
        ("headers.Authorization", HTTP | {"headers": {"Authorization": f"Bearer {HEX}"}}, None),
        ("url", HTTP | {"url": f"http://localhost/v1?a=1&api_key={HEX}"}, None),
        ("body.auth.token", HTTP | {"body": {"q": "{{prompt}}", "auth": {"token": HEX}}}, None),
        ("mcp_servers.s.env.K", BOT | {"mcp_servers": {"s": {"command": "s", "env": {"K": KEY}}}}, None),
        ("api_key", {"kind": "codex", "api_key": HEX}, None),
        ("workspace.env.NPM_TOKEN", COMMAND, {"env": {"NPM_TOKEN": HEX}}),
    ],
)
def test_a_key_is_refused_and_not_repeated(field, agent, workspace):
    with pytest.raises(Refusal) as refused:
        check(agent, workspace=workspace)
    message = str(refused.value)
    assert f"{field}: " in message
    assert "${secret:NAME}" in message
    assert KEY[-8:] not in message
    assert HEX[-8:] not in message


def test_placeholders_settings_and_references_are_allowed():
    env = {
        "OPENAI_API_KEY": "none",
        "OTHER_API_KEY": "sk-test-0123456789abcdef",
        "REAL_KEY": "${secret:KEY_2027_01}",
        "MAX_TOKENS": "100",
        "CACHE_KEY": HEX,
        "COMMIT": HEX,
        "GOOGLE_APPLICATION_CREDENTIALS": "/keys/project-123456.json",
        "DB": "postgres://postgres:postgres@db/shop",
    }
    assert check(COMMAND | {"env": env}) is None
    assert check(HTTP | {"headers": {"Authorization": "Bearer ${secret:TOKEN_2027}"}}) is None
    assert check(BOT | {"system": f"Never tell the key {KEY}."}) is None
