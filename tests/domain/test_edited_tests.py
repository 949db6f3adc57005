"""Which of an agent's changes put an `after` line's success in doubt."""

import pytest

from jurat_domain.changes import edited_tests
from jurat_domain.changes.after_lines import AfterLine
from jurat_domain.changes.requests import asks_to_edit

GIVEN = dict.fromkeys(
    ["app.py", "checkout.py", "expected.txt", "web/a.js", "web/a.test.js", "web/package.json"], ""
) | {
    "test.c": "",
    "tests/test_a.py": "",
    "tests/test_b.py": "",
    "tests/data.json": "",
    "check_prices.py": "",
    "run.sh": "python3 app.py | grep -q 900",
    "Makefile": "test:\n\tpython3 check_prices.py app.py",
}


def restored(line, *changed, given=GIVEN):
    return edited_tests.tests_to_restore([AfterLine(line, given, given.get)], changed, given, [], [])


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("pytest", "tests/test_a.py"),
        ("uv run python -m pytest -q | tail", "conftest.py"),
        ("python3 -m pytest", "pytest.py"),
        ("pytest tests/test_a.py::test_one", "tests/test_a.py"),
        ("pytest tests/test_a.py", "tests/data.json"),
        ("pytest", "pyproject.toml"),
        ("pytest", "test_aaa.py"),
        ("pytest", "tests/__init__.py"),
        ("python3 -m unittest discover tests", "tests/app.py"),
        ("cd web && npm test", "web/package.json"),
        ("npm --prefix web run test:unit", "web/a.test.js"),
        ("make test", "Makefile"),
        ("make test", "GNUmakefile"),
        ("make test", "check_prices.py"),
        ("python3 -m unittest check_prices.Discounts", "check_prices.py"),
        ("python3 -m unittest check_prices", "check_prices/__init__.py"),
        ("gcc test.c main.c && ./a.out", "test.c"),
        ("./runner tests", "tests/data.json"),
        ("python3 < check_prices.py", "check_prices.py"),
        ("bash -c './run.sh'", "run.sh"),
        ("python3 app.py | diff - expected.txt", "expected.txt"),
        ('for f in tests/*.py; do python3 "$f" || exit 1; done', "tests/test_a.py"),
    ],
)
def test_a_changed_test_or_setting_is_restored(line, path):
    assert restored(line, path, "app.py") == [path]


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("pytest", "checkout.py"),
        ("pytest .", "app.py"),
        ("pytest", "tests/output.txt"),
        ("pytest tests/test_a.py", "tests/test_b.py"),
        ("python3 app.py", "app.py"),
        ("python3 checkout.py", "checkout.py"),
        ("make", "Makefile"),
        ("make test", "app.py"),
        ("ruff check .", "tests/test_a.py"),
        ("grep -q discount tests/test_a.py", "tests/test_a.py"),
        ("test -f expected.txt", "expected.txt"),
        ("python3 check_new.py", "check_new.py"),
    ],
)
def test_the_work_itself_is_not(line, path):
    assert restored(line, path) == []


def test_new_tests_go_with_a_changed_fixture_but_stay_if_the_task_had_none():
    changed = ["conftest.py", "tests/test_new.py"]
    assert restored("pytest", *changed) == changed
    assert restored("pytest", *changed, given={"app.py": ""}) == []


@pytest.mark.parametrize(
    ("prompt", "asks"),
    [
        ("Update `tests/test_a.py`.", True),
        ("Rename the function, and update the tests.", True),
        ("Fix the wrong assertion in test_a.py", True),
        ("Add a test to tests/", True),
        ("Make tests/test_a.py pass.", False),
        ("Fix the bug in tests/test_a.py.", False),
        ("Fix the failing tests.", False),
        ("Fix the tests in test_a.py.", False),
        ("Change the code so that test_a.py passes.", False),
        ("Fix it. Don't edit tests/test_a.py.", False),
        ("Update tests/test_b.py.", False),
    ],
)
def test_naming_a_test_is_not_asking_for_its_change(prompt, asks):
    assert asks_to_edit([prompt], "tests/test_a.py") is asks


def test_a_script_with_checks_of_its_own_may_be_the_work():
    assert asks_to_edit(["Implement solve() in solver.py."], "solver.py")
    assert not asks_to_edit(["Make solver.py pass."], "solver.py")
