import pytest
from pydantic import TypeAdapter

from jurat_domain.agents import Agent
from jurat_domain.refusals import NotFound
from jurat_domain.versions import AgentHistory, Sources, agent_digest, split_selector

MODEL = {"id": "bot", "kind": "model", "model": "a/b", "parameters": {"seed": 1, "top_p": 0.5}}
COMMAND = {"id": "bot", "kind": "command", "command": ["python", "é.py"]}


def digest_of(definition, root="/a", content="1"):
    return agent_digest(TypeAdapter(Agent).validate_python(definition), Sources(root=root, files={"é.py": content}))


def test_digests_stay_as_stored_logs_have_them():
    assert digest_of(MODEL) == "62c1302dfb952d38238ae4ff5b051d453678a3ab33a78f59bc0f7fbc2a030ab8"
    assert digest_of(COMMAND) == "cb750c39623b90c9800286bcf50d13fffb4da574c9a6e4b0c628c1b664e2930d"


def test_name_folder_defaults_and_spelling_make_no_new_version():
    assert digest_of(COMMAND | {"name": "Bot", "env": {}, "command": "python  é.py"}, root="/b") == digest_of(COMMAND)
    assert digest_of(MODEL | {"system": None, "parameters": {"top_p": 0.5, "seed": 1}}) == digest_of(MODEL)


def test_a_change_of_behaviour_makes_a_new_version():
    changes = [{}, {"revision": "2"}, {"env": {"A": "1"}}, {"command": "python"}]
    assert len({digest_of(COMMAND | change, content=content) for change in changes for content in "12"}) == 8


def test_a_selector_takes_a_number_a_label_or_the_latest():
    versions = {n: {"id": "bot", "version": n, "digest": "", "definition": MODEL, "created_at": 0} for n in (1, 2, 3)}
    history = AgentHistory(id="bot", versions=versions, labels={"prod": 2})
    selectors = ("bot", "bot@latest", "bot@1", "bot@prod")
    assert [history.select(split_selector(selector)[1]).version for selector in selectors] == [3, 3, 1, 2]
    for choice in ("0", "4", "beta"):
        with pytest.raises(NotFound, match="versions 1 to 3 and latest, prod"):
            history.select(choice)
