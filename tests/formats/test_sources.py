"""Which files make up the version of an agent that lists no sources."""

import hashlib
import json
import shutil

import pytest

from jurat_domain.refusals import Refusal
from jurat_domain.versions import Sources, agent_digest
from jurat_formats import default_sources
from jurat_formats.project_file import read_project
from jurat_formats.sources import changed_source
from tests.formats.files import write
from tests.support.projects import checked, project

AGENT = {"id": "a", "kind": "command", "command": "python3 ./agent.py"}
SERVER = {"shop": {"command": "python3 agent.py"}}


def pin(folder, agent=AGENT, **more):
    write(folder, {"jurat.json": json.dumps(project(checked(), agent, **more))})
    request = read_project(folder / "jurat.json")
    return request.agents[0], request.sources.get("a")


def version(folder, agent=AGENT, **more):
    return agent_digest(*pin(folder, agent, **more))


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "project", {"agent.py": "import helper"})
    return tmp_path / "project"


@pytest.mark.parametrize(
    "agent",
    [
        AGENT,
        {"kind": "command", "command": "python3 -m pkg"},
        {"kind": "command", "command": "my-bot"},
        {"kind": "command", "command": ["sh", "-c", "cd FOLDER && make run"]},
        {"kind": "python", "function": "agent:run"},
        {"kind": "acp", "command": "node agent.py"},
        {"kind": "codex", "mcp_servers": SERVER},
        {"kind": "model", "model": "openai/m", "mcp_servers": SERVER},
    ],
)
def test_an_edit_of_any_file_that_the_agent_may_use_makes_a_version(folder, agent):
    agent = json.loads(json.dumps(agent).replace("FOLDER", str(folder))) | {"id": "a"}
    write(
        folder, {"pkg/__main__.py": "", "pyproject.toml": "[project.scripts]\nmy-bot = 'pkg:main'", ".gitignore": "*"}
    )
    write(folder.parent, {"far.txt": "", "common/a.txt": "one"})
    (folder / "link.txt").symlink_to("../far.txt")
    (folder / "common").symlink_to("../common")
    (folder / "loop").symlink_to(".")
    (folder / "up").symlink_to("..")
    seen = {version(folder, agent)}
    names = ["helper.py", "a/b/lib.mjs", "prompt.txt", ".hidden/tone", "../far.txt", "../common/a.txt", "cache.json"]
    for name in names:
        for text in ("two", "six"):
            write(folder, {name: text})
            seen.add(version(folder, agent))
    assert len(seen) == 1 + 2 * len(names)


def test_code_outside_the_folder_brings_its_own_folder(folder):
    write(folder.parent, {"bot/main.py": "import helper", "bot/helper.py": "x", "other.txt": "x"})
    (folder / "linked.py").symlink_to("../bot/main.py")
    assert list(pin(folder, AGENT | {"command": "python3 ../bot/main.py"})[1].files) == [
        "../bot/helper.py",
        "../bot/main.py",
    ]
    assert "../bot/helper.py" in pin(folder, AGENT | {"command": "python3 linked.py"})[1].files


def test_an_agent_that_names_no_local_file_has_no_sources(folder):
    assert pin(folder, AGENT | {"command": "python3 -m installed"})[1] is None


def test_what_is_installed_cached_secret_or_jurats_own_is_left_out_and_a_clone_is_the_same(folder, tmp_path):
    first = version(folder)
    names = ".git/HEAD node_modules/a/index.js any/pyvenv.cfg any/lib/a.py target/CACHEDIR.TAG data/owner.lock"
    names += " __pycache__/a.pyc .env sub/.env.local prod.env .envrc agent.log .agent.py.swp"
    write(folder, dict.fromkeys(names.split(), "x"))
    write(folder, {"out.json": "", "other.yaml": "agents: [{id: b, kind: external}]"})
    assert version(folder, context="The project file was edited.") == first
    assert version(shutil.copytree(folder, tmp_path / "clone")) == first
    write(folder, {"settings.yaml": "agents: [{name: b, kind: http}]"})
    assert version(folder) != first


def test_an_env_file_is_not_hashed_even_if_it_is_listed_or_named(folder):
    write(folder, {".env": "PIN=1234"})
    for agent in (AGENT | {"sources": ["agent.py", ".env"]}, AGENT | {"command": "node --env-file=.env agent.py"}):
        definition, pinned = pin(folder, agent)
        assert hashlib.sha256(b"PIN=1234").hexdigest() not in pinned.model_dump_json()
        assert changed_source(definition, pinned) is None


@pytest.mark.parametrize(
    ("code", "used"),
    [
        ("print('Welcome to our shop')", []),
        ("from shop import prices", ["shop/prices.py"]),
        ("open(HERE / 'faq.csv')", ["faq.csv"]),
        ("HERE.glob('*.csv')", ["cases.csv", "faq.csv"]),
    ],
)
def test_workspaces_and_tables_of_cases_count_only_if_the_agent_refers_to_them(folder, code, used):
    write(folder, {"agent.py": code, "shop/prices.py": "x", "cases.csv": "a,b\n1,2", "faq.csv": "question,answer\n1,2"})
    assert list(pin(folder, workspace="shop")[1].files) == ["agent.py", *used]


@pytest.mark.parametrize(("limit", "cause"), [("MAX_SOURCES", "files"), ("MAX_SOURCE_BYTES", "data.bin the largest")])
def test_a_huge_folder_is_refused_unless_sources_are_listed(folder, monkeypatch, limit, cause):
    monkeypatch.setattr(default_sources, limit, 2)
    write(folder, {"data.bin": "x" * 100})
    with pytest.raises(Refusal, match=rf"jurat.json:1: agents\[0\]: .*{cause}.*Set `sources`"):
        pin(folder)
    assert list(pin(folder, AGENT | {"sources": ["agent.py"]})[1].files) == ["agent.py"]


@pytest.mark.parametrize(
    ("name", "is_change"),
    [
        *[(name, True) for name in ("prompt.txt", "cache.py", "examples.jsonl", "new.py", "prompts/new.txt")],
        *[(name, False) for name in ("cache.json", "new.txt", "agent.log", "jurat.json")],
    ],
)
def test_code_and_prompts_may_not_change_under_a_version(folder, name, is_change):
    write(folder, dict.fromkeys(["prompt.txt", "cache.py", "examples.jsonl", "cache.json"], "one"))
    agent, pinned = pin(folder)
    write(folder, {name: "other"})
    assert changed_source(agent, pinned) == (name if is_change else None)


@pytest.mark.parametrize(
    ("code", "is_change"),
    [
        ('open(here / "notes.txt", "a")', False),
        ('NOTES = here / "notes.txt"\nNOTES.write_text(text)', False),
        ('fs.appendFileSync(path.join(__dirname, "notes.txt"), text)', False),
        ('echo x >> "$(dirname "$0")/notes.txt"', False),
        ('sys.stdout.write(open(here / "notes.txt", "r").read())', True),
        ('fs.writeFileSync(1, fs.readFileSync("notes.txt"))', True),
        ('const text = fs.readFileSync("notes.txt");\nfs.writeFileSync(1, text)', True),
        ('text = (here / "notes.txt").read_text()\n(here / "old-notes.txt").write_text(text)', True),
    ],
)
def test_a_pinned_file_may_change_if_the_agents_code_writes_to_it(folder, code, is_change):
    write(folder, {"agent.py": code, "notes.txt": "one"})
    agent, pinned = pin(folder)
    write(folder, {"notes.txt": "other"})
    assert changed_source(agent, pinned) == ("notes.txt" if is_change else None)


def test_a_version_that_pinned_only_the_named_file_is_held_to_that_alone(folder):
    agent, pinned = pin(folder)
    stored = Sources.model_validate({"root": str(folder), "files": pinned.files})
    write(folder, {"helper.py": "new"})
    assert changed_source(agent, stored) is None
    write(folder, {"agent.py": "new"})
    assert changed_source(agent, stored) == "agent.py"


def outside(agent, far):
    return json.loads(json.dumps(AGENT | agent).replace("FAR", str(far)))


@pytest.mark.parametrize(
    ("agent", "edited"),
    [
        ({"command": ["sh", "-c", "python3 FAR/bot.py"]}, "bot.py"),
        ({"command": ["bash", "-lc", "cd FAR && exec python3 bot.py"]}, "helper.py"),
        ({"command": ["sh", "-c", "llm --system=FAR/tone.txt"]}, "tone.txt"),
        ({"command": "python3 -m bot", "env": {"PYTHONPATH": "/nowhere:FAR"}}, "helper.py"),
        ({"env": {"PROMPT_FILE": "FAR/tone.txt"}}, "tone.txt"),
        ({"env": {"PROMPT_DIR": "FAR"}}, "tone.txt"),
    ],
)
def test_a_file_that_a_shell_line_or_a_variable_names_elsewhere_is_a_source(folder, agent, edited):
    far = folder.parent / "far"
    write(far, dict.fromkeys(["bot.py", "helper.py", "tone.txt"], "one"))
    first = version(folder, outside(agent, far))
    assert changed_source(*pin(folder, outside(agent, far))) is None
    write(far, {edited: "other"})
    assert version(folder, outside(agent, far)) != first


def test_a_module_in_a_home_brings_no_other_file_of_it(folder, monkeypatch):
    home = folder.parent / "home"
    monkeypatch.setenv("HOME", str(home))
    write(home, {"bot.py": "x", "taxes.txt": "x"})
    function = {"id": "a", "kind": "python", "function": "bot:run", "env": {"PYTHONPATH": str(home)}}
    for agent in (function, AGENT | {"command": ["sh", "-c", "python3 ~/bot.py"]}):
        assert list(pin(folder, agent)[1].files) == [str(home / "bot.py")]


def test_a_secret_output_or_installed_file_named_elsewhere_is_no_source(folder, monkeypatch):
    far = folder.parent / "far"
    monkeypatch.setenv("HOME", str(far))
    names = "sa.json prod.env .aws/config.ini seen.txt calls.txt answer.txt lib/site-packages/a.py v/pyvenv.cfg v/a.py"
    write(far, dict.fromkeys(names.split(), "x"))
    (far / "linked.txt").symlink_to(".aws/config.ini")
    env = {"GOOGLE_APPLICATION_CREDENTIALS": "FAR/sa.json", "A": "FAR/prod.env", "B": "FAR/.aws/config.ini"}
    env |= {"C": "FAR/linked.txt", "OUT_FILE": "FAR/seen.txt", "D": "FAR/calls.txt", "PROMPT_DIR": "FAR"}
    env |= {"PYTHONPATH": "FAR/lib/site-packages:FAR/v:/"}
    agent = {"command": ["sh", "-c", "llm > FAR/answer.txt"], "env": env}
    assert pin(folder, outside(agent, far))[1] is None


@pytest.mark.parametrize(
    ("code", "used"),
    [
        ('sys.path.insert(0, "../common")', "common/rules.py"),
        ('open(HERE / "../prompts/system.md")', "prompts/system.md"),
    ],
)
def test_code_and_prompts_that_the_agents_code_names_outside_the_project_count(folder, code, used):
    write(folder, {"helper.py": f'{code}\nopen("../data/orders.json")'})
    write(folder.parent, {used: "one", "data/orders.json": "{}"})
    assert set(pin(folder)[1].files) == {"agent.py", "helper.py", f"../{used}"}


def test_a_script_in_a_shared_folder_brings_only_what_it_uses(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(home := folder.parent / "home"))
    write(home, {"bot.py": "import rules\nopen('prompt.txt')", "rules.py": "x", "prompt.txt": "x", "diary.txt": "x"})
    files = pin(folder, AGENT | {"command": ["python3", str(home / "bot.py")]})[1].files
    assert set(files) == {f"{home}/{name}" for name in ("bot.py", "rules.py", "prompt.txt")}
