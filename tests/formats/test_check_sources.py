"""A check's pin covers the code and data that it uses, and nothing else."""

import json

import pytest

from jurat_domain.checks.custom import ProgramCheck, PythonCheck
from jurat_domain.refusals import Refusal
from jurat_formats.check_sources import pin_check
from jurat_formats.project_file import read_project
from tests.support.projects import checked, project

FILES = {
    "agent.py": "",
    "README.md": "Read me.",
    ".env": "KEY=1",
    "shop.db": "SQLite format 3\0",
    "tests/__init__.py": "",
    "tests/checks.py": """
import json, money
from . import rules
from .deep.names import NAMES
HERE = Path(__file__).parent
def check(run):
    open("prices.json"), open(".env"), connect("shop.db"), run.workspace / "README.md"
    HERE / "data" / "expected_calls.json"
""",
    "tests/rules.py": "from ..money import cents",
    "tests/deep/names.py": "",
    "tests/data/expected_calls.json": "[]",
    "src/money.py": "",
    "prices.json": "{}",
    "js/check.js": "const rules = require('./rules'); require('left-pad')",
    "js/rules.js": "readFileSync(__dirname + '/words.txt')",
    "js/words.txt": "word",
    "node_modules/left-pad/index.js": "",
}
CODE = ["src/money.py", "tests/__init__.py", "tests/checks.py", "tests/deep/names.py", "tests/rules.py"]


@pytest.fixture
def pinned(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return lambda check: list(pin_check(check, str(tmp_path)).files)


def test_a_function_is_pinned_with_its_imports_and_data(pinned):
    assert pinned(PythonCheck(python="tests.checks:check")) == sorted(
        [*CODE, "prices.json", "tests/data/expected_calls.json"]
    )
    assert pinned(PythonCheck(python="tests.checks:check", sources=["js/*.txt"])) == ["js/words.txt", *CODE]


@pytest.mark.parametrize("command", ["node js/check.js", "sh -c 'cat | node ./js/check.js'"])
def test_a_program_is_pinned_with_the_files_that_it_names(pinned, command):
    assert pinned(ProgramCheck(program=command)) == ["js/check.js", "js/rules.js", "js/words.txt"]


def test_a_missing_script_is_refused(pinned):
    with pytest.raises(Refusal, match=r"there is no check\.js"):
        pinned(ProgramCheck(program="node check.js"))


def test_an_agents_version_leaves_out_only_the_code_that_it_does_not_use(tmp_path):
    files = {"bot.py": "import shop\n", "shop.py": "import money\n", "money.py": "", "checks.py": "import bot, shop\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    agent = {"id": "bot", "kind": "python", "function": "bot:run"}
    (tmp_path / "jurat.json").write_text(json.dumps(project(checked({"python": "checks:right"}), agent)))

    assert list(read_project(tmp_path / "jurat.json").sources["bot"].files) == ["bot.py", "money.py", "shop.py"]


@pytest.mark.parametrize(
    ("code", "given"),
    [
        ('glob.glob("banned/*.txt")', {}),
        ('Path("banned").glob("*.txt")', {}),
        ('HERE / "banned" / f"{run.scenario}.txt"', {}),
        ('f"banned/{run.scenario}.txt"', {}),
        ('import_module("banned." + name)', {}),
        ("", {"with": {"folder": "banned"}}),
        ("", {"env": {"LIST": "banned/en.txt"}}),
    ],
)
def test_a_folder_or_a_value_that_a_check_names_is_pinned(tmp_path, code, given):
    for name in ("banned/en.txt", "search/tool.py", "out/a.txt"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("darn")
    (tmp_path / "c.py").write_text(f'{code}\nname == "search", os.path.join(run.workspace, "out")')
    (tmp_path / "jurat.json").write_text(json.dumps(project(checked({"python": "c:f", **given}))))

    [pins] = read_project(tmp_path / "jurat.json").experiments[0].check_sources.values()
    assert list(pins.files) == ["banned/en.txt", "c.py"]


def test_a_task_runners_script_is_pinned(pinned, tmp_path):
    (tmp_path / "package.json").write_text('{"scripts": {"check": "node js/check.js"}}')
    assert pinned(ProgramCheck(program="npm run -s check")) == [
        "js/check.js",
        "js/rules.js",
        "js/words.txt",
        "package.json",
    ]


@pytest.mark.parametrize("code", ["read(`${run.scenario}.txt`)", 'read("banned_" + run.with.language + ".txt")'])
def test_a_file_whose_name_a_program_makes_of_its_inputs_is_pinned(tmp_path, code):
    files = {"c.js": code, "late.txt": "a", "banned_en.txt": "b", "prompt.txt": "c", "late.md": "d"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    scenarios = checked({"program": "node c.js", "with": {"language": "en"}}, id="late")
    (tmp_path / "jurat.json").write_text(json.dumps(project(scenarios)))

    [pins] = read_project(tmp_path / "jurat.json").experiments[0].check_sources.values()
    assert list(pins.files) == ["banned_en.txt", "c.js", "late.txt"]
