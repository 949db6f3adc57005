import json

import pytest

from jurat_domain.limits import MAX_BYTES
from jurat_domain.refusals import Refusal
from jurat_formats.project_file import read_project
from jurat_formats.sources import changed_source

PROJECT = """\
experiments:
  - id: x
    scenarios:
      - id: s
        expectation: Café
"""
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
FAULTS = {
    ":6: experiments[0].scenarios[0].promt: unknown key; did you mean 'prompt'?": PROJECT + "        promt: a",
    ":6: experiments[0].repetitions: should be greater than or equal to 1": PROJECT + "    repetitions: 0",
    ":4: experiments[0].scenarios[0].id: is required": PROJECT.replace("id: s", "name: s"),
    ": line 6: the key 'id' is given twice": PROJECT + "    id: y",
    ": line 6: tags are not read": PROJECT + "        prompt: !help me",
    ": line 6: there is no anchor &bold": PROJECT + "        prompt: *bold",
    ": line 6 is not valid YAML": PROJECT + "        prompt: a: b",
    ": line 6: aliases make more than the limit": BOMB,
    ": line 2: aliases make more than the limit": f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 2000}]",
    ": is nested more than 50 levels deep": "[" * 500 + "]" * 500,
    ": holds several YAML documents": f"{PROJECT}---\n{PROJECT}",
    ": is empty": "# nothing",
    ":1: agents[0].sources[0]: 'gone' matches no file": "agents: [{id: a, kind: command, command: a, sources: [gone]}]",
}


@pytest.fixture
def read(tmp_path):
    def read(text, name="jurat.yaml", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_project(tmp_path / name)

    return read


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_told_with_its_file_line_field_and_cause(read, message):
    with pytest.raises(Refusal) as refusal:
        read(FAULTS[message])
    assert f"jurat.yaml{message}" in str(refusal.value)


@pytest.mark.parametrize("text", ["no", "1.10", "007", "2026-01-02", "12:30", "True", "1e3", r"a \ud800"])
def test_text_stays_as_it_was_typed(read, text):
    assert read(f"{PROJECT}        prompt: {text}").experiments[0].scenarios[0].prompt == text


def test_escapes_mean_the_same_in_yaml_and_json(read):
    text = json.dumps({"agents": [{"id": "a", "kind": "model", "model": "m", "system": "😀 \ud800\0"}]})
    assert read(text).agents[0].system == read(text, "jurat.json").agents[0].system == "😀 \ufffd\0"


def test_free_form_values_keep_their_types(read):
    project = read("agents: [{id: a, kind: model, model: m, parameters: {seed: 1, stop: ['1', no, !!str 2, 1٢]}}]")
    assert project.agents[0].parameters == {"seed": 1, "stop": ["1", "no", "2", "1٢"]}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_files_saved_on_windows_read_the_same(read, encoding):
    text = PROJECT + "        prompt: |\n          a\n          b\n"
    assert read(text.replace("\n", "\r\n"), encoding=encoding) == read(text)


@pytest.mark.parametrize(
    ("text", "name", "hint"),
    [
        (f"```yaml\n{PROJECT}```", "a.yaml", "remove the ``` lines"),
        (PROJECT.replace("  ", "\t"), "a.yaml", "indent with spaces"),
        (PROJECT.replace("id: x", "id:\xa0x"), "a.yaml", "no-break space"),
        ('{"agents": [],\n}', "a.json", "comma"),
        ("// mine\n{}", "a.json", "comments"),
        ("", "a.json", "is empty"),
    ],
)
def test_common_slips_of_syntax_are_named(read, text, name, hint):
    with pytest.raises(Refusal, match=hint):
        read(text, name)


def test_another_encoding_is_refused(read):
    with pytest.raises(Refusal, match="line 5 is not UTF-8"):
        read(PROJECT, encoding="cp1252")


def test_a_json_key_may_not_repeat(read):
    with pytest.raises(Refusal, match="'agents' is given twice"):
        read('{"agents": [], "agents": []}', "jurat.json")


def test_anchors_are_merged_under_a_mappings_own_keys(read):
    agents = read("agents: [&a {id: a, kind: model, model: m}, {id: b, <<: *a}]").agents
    assert [(agent.id, agent.model) for agent in agents] == [("a", "m"), ("b", "m")]


def test_a_quoted_merge_key_is_a_key_like_any_other(read):
    [agent] = read('agents: [{id: a, kind: model, model: m, parameters: {response_format: {"<<": {x: 1}}}}]').agents
    assert agent.parameters["response_format"] == {"<<": {"x": 1}}


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "big.yaml").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(Refusal, match="larger than the limit of 50 MB"):
        read_project(tmp_path / "big.yaml")


@pytest.mark.parametrize("definition", ["command: run --file=src/a.py", "command: run, sources: [src]"])
def test_local_files_are_pinned_and_a_change_is_noticed(read, tmp_path, definition):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/a.py").write_text("one")
    project = read(f"agents: [{{id: a, kind: command, {definition}}}]")
    assert changed_source(project.agents[0], project.sources["a"]) is None
    (tmp_path / "src/a.py").write_text("other")
    assert changed_source(project.agents[0], project.sources["a"]) == "src/a.py"
