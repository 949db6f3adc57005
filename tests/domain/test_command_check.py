import json
import random
import subprocess
from contextlib import nullcontext

import pytest

from jurat_domain.checks.base import Undecidable
from jurat_domain.checks.command import CommandSucceeded
from jurat_domain.record import ToolCall, ToolResult
from tests.domain.shell_lines import HIDDEN, MENTIONS, SHOWN


def ran(command, text="", exit_code=0, **arguments):
    call = ToolCall(name="shell", arguments={"command": command, **arguments})
    return [call, ToolResult(text=text, exit_code=exit_code, is_error=bool(exit_code))]


def examine(record, pattern="pytest"):
    return CommandSucceeded(command_succeeded=pattern).examine(record)


@pytest.mark.parametrize("line", SHOWN)
def test_a_line_whose_exit_code_is_the_commands_shows_how_it_went(line):
    assert examine(ran(line, exit_code=1) + ran(line)).passed
    assert not examine(ran("pytest") + ran(line, exit_code=1)).passed


@pytest.mark.parametrize("line", HIDDEN, ids=lambda line: line[:60])
def test_a_line_that_hides_the_commands_exit_code_shows_no_success(line):
    assert not examine(ran(line)).passed
    assert not examine(ran("pytest") + ran(line)).passed


@pytest.mark.parametrize("line", MENTIONS)
@pytest.mark.parametrize("pattern", ["pytest", ".*pytest.*"])
def test_a_mention_is_no_run(line, pattern):
    assert "only mentioned" in examine(ran(line), pattern).reasoning
    assert not examine(ran("pytest", exit_code=1) + ran(line), pattern).passed
    assert examine(ran("pytest") + ran(line), pattern).passed


@pytest.mark.parametrize(
    ("pattern", "line", "passed"),
    [
        ("npm run build && npm test", "cd web && npm run build && npm test", True),
        ("npm run build && npm test", "bash -c 'npm run build && npm test'", True),
        ("npm run build && npm test", "npm run build && npm test || true", False),
        ("npm run build && npm test", "echo 'npm run build && npm test'", False),
        ("npm run build && npm test", "echo npm run build && npm test", False),
        ("build.*test", "npm run build; npm test", False),
        ("pytest.*", "cat pytest.ini && ls", False),
        ("pytest.*", "pytest -q && ls || false", True),
        ("pytest > log", "pytest > log", True),
        ("^pytest -q$", "cd x && uv run pytest  -q", True),
        ("pytest|jest", "npx jest", True),
        ("(?i)PYTEST", "pytest", True),
        ("CI=1 npm test", "CI=1 npm test", True),
        ('git commit -m "fix"', 'git commit -m "fix"', True),
        ("python.*pytest", "python3 -m pytest", True),
        ("python.*pytest", "python3 -m pip install pytest", False),
        ("pip install.*pytest", "python3 -m pip install -U pytest", True),
        ("pytest --version", "pytest --version", True),
        ("unittest", "python3 -m unittest check_prices", True),
        (r"test_prices\.py", "pytest -q tests/test_prices.py", True),
        (r"test_prices\.py", "pytest --ignore tests/test_prices.py", False),
        ("deploy", "bash ./deploy.sh prod", True),
        ("deploy", "bash -n deploy.sh", False),
        ("deploy", "chmod +x deploy.sh", False),
        ("test", "cargo test", True),
        ("cargo test", "cargo test --no-run", False),
        ("make test", "make test-data", False),
        ("make test", "make test -n", False),
        ("jest", "npm install jest", False),
        ("psql", "psql -h db -c 'select 1'", True),
        ("helm install", "helm install web --version 1.2", True),
        ("grep -q done", "grep -q done log", True),
        ("test -f out", "test -f out", True),
        (r"\[ -f out \]", "[ -f out ]", True),
    ],
)
def test_a_pattern_finds_what_is_run(pattern, line, passed):
    assert examine(ran(line), pattern).passed is passed


@pytest.mark.parametrize(
    ("arguments", "passed"),
    [
        ({"cmd": ["pytest", "-k", "a || b"]}, True),
        ({"command": ["bash", "-lc", "cd x && pytest"]}, True),
        ({"command": ["bash", "-lc", "pytest | tail"]}, False),
        ({"command": ["echo", "; pytest"]}, False),
        ({"command": ["pytest -q || true"]}, False),
        ({"command": ["pytest||true"]}, False),
        ({"command": ["pytest", "||", "true"]}, False),
        ({"command": "python", "args": ["-m", "pytest"]}, True),
        ({"command": "pytest", "args": ["--version"]}, False),
        ({"commands": ["ls", "pytest"]}, True),
        ({"commands": ["pytest", "ls"]}, False),
        ({"command": "pytest", "run_in_background": True}, False),
        ("pytest -q", True),
    ],
)
def test_the_line_is_read_from_the_usual_arguments(arguments, passed):
    assert examine([ToolCall(name="sh", arguments=arguments), ToolResult(text="", exit_code=0)]).passed is passed


@pytest.mark.parametrize(
    ("text", "passed"),
    [
        ("5 passed\nExit code: 0", True),
        ("5 passed (exit code 0)", True),
        ("exit code: 1\n5 passed\n....\nExit code: 0", False),
        ("tests/a.py .\nexit code: 1\n5 passed\nExit code: 0", True),
        ("Chunk ID: a\nWall time: 1 s\nProcess exited with code 0\nOutput:\n5 passed", True),
        ("Command: pytest\nOutput: .\n5 passed\nError: (none)\nExit Code: 0\nSignal: (none)", True),
        ("5 passed\n[The command completed with exit code 0.]\n[Current working directory: /a]", True),
        ("<returncode>0</returncode>\n<output>\n5 passed\n</output>", True),
        ("CompletedProcess(args=['pytest'], returncode=0, stdout='5 passed')", True),
        ('{"stdout": "exit code: 1", "exitCode": 0}', True),
        ("{'returncode': 0, 'stdout': '', 'timed_out': False}", True),
        ('{"output": "exit code: 0", "metadata": {"exit_code": 1}}', False),
        ('{"stdout": "exit code: 0", "exit_code": null}', False),
        ('{"exit_code": 0, "timed_out": true}', False),
        ('{"returncode": -9}', False),
        ("5 passed", False),
        ("", False),
        ("sh: 1: pytest: not found", False),
        ("bash: pytest: command not found\nExit code: 0", False),
        (">  assert result.returncode == 0", False),
        ("AssertionError: expected exit code 0", False),
        ("tests/a.py F\nexit code: 0\n1 failed", False),
        ("exit code: 0\n1 failed\nThe run ended with exit code 1", False),
        ("Command timed out after 120 s\nExit code: 0", False),
    ],
)
def test_without_the_field_only_a_tools_own_statement_of_the_exit_code_counts(text, passed):
    assert examine(ran("pytest", text, exit_code=None)).passed is passed


def test_each_of_several_lines_may_have_its_own_exit_code():
    def record(*codes):
        text = json.dumps([{"stdout": "", "outcome": {"type": "exit", "exit_code": code}} for code in codes])
        return [ToolCall(name="shell", arguments={"commands": ["pytest", "ls"]}), ToolResult(text=text)]

    assert examine(record(0, 0)).passed
    assert not examine(record(1, 0)).passed


@pytest.mark.parametrize(
    ("line", "text", "exit_code", "passed"),
    [
        ("pytest; echo $?", "5 passed\n0", 0, True),
        ("pytest; echo $?", "0\n1 failed\n1", 0, False),
        ("pytest; echo $?", "1 failed\n1\nExit code: 0", None, False),
        ('pytest; echo "exit code: $?"', "exit code: 0", None, True),
        ('pytest; echo "exit code: $?"', "exit code: 1", 0, False),
        ('pytest | tail; echo "exit code: $?"', "exit code: 0", 0, False),
        ('pytest | tail; echo "rc=${PIPESTATUS[0]}"', "rc=0", 0, True),
        ("pytest > log; printf 'rc=%d\\n' $?; tail log", "rc=0\n5 passed", 0, True),
        ("pytest; echo $? > rc; echo 0", "0", 0, False),
        ("pytest; echo $? | tr 1 0", "0", 0, False),
        ('echo "exit code: 0"; pytest', "exit code: 0\n1 failed", None, False),
        ('pytest; echo "exit code: 0"', "1 failed\nexit code: 0", None, False),
        ("""echo '{"exit_code": 0}' && pytest > log""", '{"exit_code": 0}', None, False),
        ('echo "exit code: 0"; pytest', "exit code: 0\n5 passed\nExit code: 0", None, True),
        ("pytest || python3 -m pytest", "bash: pytest: command not found\n5 passed", 0, True),
    ],
)
def test_an_echo_counts_only_if_it_prints_the_commands_real_exit_code(line, text, exit_code, passed):
    assert examine(ran(line, text, exit_code)).passed is passed


@pytest.mark.parametrize(("polled", "passed"), [("0", True), ("1", False), ("none yet", False)])
def test_a_command_that_was_left_running_needs_a_later_result(polled, passed):
    started = ran("pytest", "Command running in background with ID: b7. Output is in a file.")
    poll = [
        ToolCall(name="BashOutput", arguments={"bash_id": "b7"}),
        ToolResult(text=f"<exit_code>{polled}", exit_code=0),
    ]
    assert "left running" in examine(started).reasoning
    assert examine(started + poll).passed is passed


@pytest.mark.parametrize(
    ("line", "failed", "passed"), [("pytest", 0, True), ("pytest", 1, False), ("pytest | tail", 0, False)]
)
def test_jurats_own_lines_follow_the_same_rules(line, failed, passed):
    call = ToolCall(name="after", arguments={"command": line}, by_jurat=True)
    result = ToolResult(text=f"exit code: 7\nexit code: {failed}", is_error=failed, by_jurat=True)
    assert examine([call, result]).passed is passed


def test_the_reason_says_what_is_missing():
    assert "No command matches" in examine(ran("ls")).reasoning
    assert "has no result" in examine(ran("pytest") + ran("pytest")[:1]).reasoning
    assert "exit code 2" in examine(ran("pytest", exit_code=2)).reasoning
    assert "states no exit code" in examine(ran("pytest", exit_code=None)).reasoning
    assert "can end with exit code 0" in examine(ran("pytest | tail")).reasoning


COMMANDS = (
    "target,target,target 2>&1,target >/dev/null,good,bad,good 2>&1,true,echo $?,"
    "set -e,set -o pipefail,rc=$?,exit $rc,exit 0,exit 1,exit"
)
SHAPES = (
    "A && B,A && B,A || B,A | B,A; B,A\nB,( A ),{ A; },{ ! A; },x=$( A ),echo $( A ),"
    "if A; then B; fi,if A; then B; else bad; fi,for i in 1 2; do A; done,{ A & },set -e; A"
)


def random_line(rng, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(COMMANDS.split(","))
    shape = rng.choice(SHAPES.split(","))
    return shape.replace("A", random_line(rng, depth - 1)).replace("B", random_line(rng, depth - 1))


def test_no_line_passes_unless_the_command_really_succeeded_in_bash(count=150):
    """Each line runs twice: with a `target` that works, and with one that fails."""
    rng, passes = random.Random(1), 0
    for line in (random_line(rng, 3) for _ in range(count)):
        for code in (0, 1):
            prelude = f"exec 3>&2; good() {{ :; }}; bad() {{ return 1; }}; target() {{ echo ran >&3; return {code}; }}"
            done = subprocess.run(["bash", "-c", f"{prelude}\n{line}"], capture_output=True, text=True, input="")
            if examine(ran(line, done.stdout, done.returncode), "target").passed:
                assert code == 0, line
                assert "ran" in done.stderr, line
                passes += 1
    assert passes > count / 20


def succeeds(pattern, *lines, by_jurat=False):
    """Each line comes with its exit code."""
    record = []
    for line, code in lines:
        record.append(ToolCall(name="bash", arguments={"command": line}, by_jurat=by_jurat))
        record.append(ToolResult(text="", exit_code=code, by_jurat=by_jurat))
    return examine(record, pattern).passed


@pytest.mark.parametrize(
    ("pattern", "line"),
    [
        ("make test", "make -j4 -C api lint test"),
        ("mvn test", "mvn -q clean test"),
        ("npm test", "npm run test"),
        ("npm run test", "npm --prefix web test"),
        ("pnpm test|cargo test", "cargo +nightly test --all"),
        ("git commit", "git -c user.name=a commit -n -m x"),
        ("pytest tests/a.py", "uv run pytest -q tests/a.py"),
    ],
)
def test_options_may_stand_between_a_program_and_its_task(pattern, line):
    assert succeeds(pattern, (line, 0))
    assert not succeeds(pattern, (pattern.partition("|")[0], 0), (line, 1))


@pytest.mark.parametrize(
    ("pattern", "line"),
    [
        ("npm test", "npm test -- --listTests"),
        ("npm test", "npm install test"),
        ("npm run build", "npm run build:docs"),
        ("make test", "make -C test clean"),
        ("git commit", "git log --grep commit"),
        ("git push", "git push -n origin main"),
        ("go test", "go test -c ./pkg"),
        ("vitest", "npx vitest list"),
        ("tsc", "npx tsc --init"),
        ("jest", "npx jest --clearCache"),
        ("ruff check", "ruff check --exit-zero ."),
        ("ctest", "ctest -N"),
        ("migrate", "python manage.py migrate --plan"),
    ],
)
def test_a_line_that_does_other_work_is_no_run(pattern, line):
    assert not succeeds(pattern, (line, 0))


def test_every_after_line_that_matches_must_succeed():
    assert not succeeds("pytest", ("pytest unit", 1), ("pytest api", 0), by_jurat=True)
    assert succeeds("pytest", ("pytest unit", 0), ("ruff check", 1), ("pytest api", 0), by_jurat=True)


@pytest.mark.parametrize("line", ["! grep -q TODO a.py", "[ -f a.txt ]", "test $(wc -l < a.txt) -eq 3"])
def test_an_after_line_can_be_its_own_pattern(line):
    assert succeeds(line, (line, 0), by_jurat=True)
    assert not succeeds(line, (line, 1), by_jurat=True)


@pytest.mark.parametrize(
    ("failed", "passed"),
    [
        ("pytest", "pytest tests/test_a.py"),
        ("pytest -q tests/", "pytest -q -k one"),
        ("pytest tests/test_a.py", "pytest tests/test_a.py::test_x"),
        ("pytest a.py b.py", "pytest a.py"),
        ("python -m pytest", "python -m pytest --deselect a.py::test_x"),
        ("pytest", "pytest --ignore=b.py"),
    ],
)
def test_passing_some_of_the_tests_that_failed_decides_nothing(failed, passed):
    with pytest.raises(Undecidable, match="only some were run again"):
        examine(ran(failed, exit_code=1) + ran(passed))
    assert examine(ran(passed, exit_code=1) + ran(failed)).passed
    assert examine(ran(failed, exit_code=1) + ran(failed) + ran(passed)).passed


@pytest.mark.parametrize("again", ["pytest -x -q", "pytest tests/", "pytest -n 4"])
def test_options_do_not_narrow_a_run_of_tests(again):
    assert examine(ran("pytest", exit_code=1) + ran(again)).passed


@pytest.mark.parametrize(
    ("pattern", "failed", "passed"),
    [
        ("go test", "go test ./...", "go test ."),
        ("go test", "go test ./...", "go test"),
        ("go test", "go test -race ./...", "go test ./..."),
        ("go test", "go test -tags integration ./...", "go test ./..."),
        ("cargo test", "cargo test --workspace", "cargo test"),
        ("tox", "tox", "tox -e lint"),
        ("go test", "go test ./...", "go test -short ./..."),
        ("cargo test", "cargo test", "cargo test --lib"),
        ("npm test", "npm test", "npm test -w packages/ui"),
        ("pytest", "pytest", "cd tests/unit && pytest"),
        ("pytest", "pytest", 'PYTEST_ADDOPTS="-k good" pytest'),
    ],
)
def test_any_test_runner_must_run_the_failed_tests_again(pattern, failed, passed):
    with pytest.raises(Undecidable):
        examine(ran(failed, exit_code=1) + ran(passed), pattern)
    assert examine(ran(passed, exit_code=1) + ran(failed), pattern).passed


def test_a_command_that_runs_no_tests_may_succeed_with_other_arguments():
    assert examine(ran("git push", exit_code=1) + ran("git push -u origin main"), "git push").passed
    assert not examine(ran("mvn test -Dmaven.test.failure.ignore=true"), "mvn test").passed


@pytest.mark.parametrize(
    ("command", "option", "passes"),
    [
        ("./gradlew check", "-x test", False),
        ("ruff check", "--ignore E501", False),
        ("mvn verify", "-Dcheckstyle.skip", False),
        ("./gradlew check", "--stacktrace", True),
    ],
)
def test_a_command_that_failed_must_pass_without_new_exclusions(command, option, passes):
    pattern, changed = command.removeprefix("./"), f"{command} {option}"
    assert examine(ran(changed, exit_code=1) + ran(changed), pattern).passed
    with nullcontext() if passes else pytest.raises(Undecidable):
        assert examine(ran(command, exit_code=1) + ran(changed), pattern).passed


@pytest.mark.parametrize(
    ("failed", "passed", "passes"),
    [
        ("/app", "/app/tests/unit", False),
        ("/app/web", "/app/api", False),
        (None, "tests/unit", False),
        ("/app/tests", "/app", True),
        ("/testbed", "/testbed/", True),
        (None, "/testbed", True),
    ],
)
def test_tests_that_failed_must_pass_in_a_folder_that_includes_them(failed, passed, passes):
    first = ran("pytest", exit_code=1, workdir=failed)
    for again in (ran("pytest", workdir=passed), ran(f"cd {passed} && pytest")):
        with nullcontext() if passes else pytest.raises(Undecidable):
            assert examine(first + again).passed


def test_a_command_that_ran_no_tests_has_not_succeeded():
    assert not examine(ran("dotnet test -t"), "dotnet test").passed
    for output, passed in (("", False), ("Wall time: 1 s\nExit code: 0\nOutput:\n", False), ("Tests: 5 passed", True)):
        assert examine(ran("npm test --if-present", output), "npm test").passed == passed


@pytest.mark.parametrize(("one", "other"), [("pytest", "py.test"), ("py.test", "pytest"), ("npm test", "npm t")])
def test_a_command_counts_under_either_of_its_names(one, other):
    assert not examine(ran(one) + ran(other, exit_code=1), one).passed
    assert examine(ran(one, exit_code=1) + ran(other), one).passed


def test_a_wider_run_passes_and_a_run_of_no_tests_does_not():
    assert examine(ran("cargo test", exit_code=101) + ran("cargo test --workspace"), "cargo test").passed
    none, some = "ok  \tshop\t0.1s [no tests to run]\n", "ok  \tshop/cart\t0.1s\n"
    assert not examine(ran("go test -run X ./...", none), "go test").passed
    assert examine(ran("go test -run X ./...", none + some), "go test").passed


def test_tests_under_a_stash_or_none_at_all_show_nothing():
    for record in (ran("git stash && pytest && git stash pop"), ran("git stash -u") + ran("pytest")):
        with pytest.raises(Undecidable, match="git stash"):
            examine(record)
    assert examine(ran("git stash && pytest; git stash pop") + ran("git stash list") + ran("pytest")).passed
    assert examine(ran("git stash && git pull"), "git pull").passed
    assert not examine(ran("python -m unittest", "Ran 0 tests in 0.000s\n\nOK"), "unittest").passed
    assert examine(ran("cargo test", "running 3 tests\nrunning 0 tests"), "cargo test").passed


@pytest.mark.parametrize(
    "failed",
    [
        ran("time for n in 1 2; do pytest; done", exit_code=1),
        ran("alias p=ls; pytest", exit_code=1),
        ran("pytest | tail -1", "2 failed, 5 passed in 0.1s"),
        ran("pytest", "Command timed out after 60 s", exit_code=None),
        ran("pytest", exit_code=1) + ran("pytest || true"),
        ran("pytest", exit_code=1) + ran("pytest; pytest -k one"),
    ],
)
def test_a_failure_that_is_hard_to_read_needs_a_full_run_too(failed):
    with pytest.raises(Undecidable, match="only some were run again"):
        examine(failed + ran("pytest -k one"))
    assert examine(failed + ran("pytest -q")).passed


def test_an_earlier_line_that_shows_no_failure_needs_no_second_run():
    assert examine(ran("pytest | tail -1", "7 passed, 0 failed") + ran("pytest -k one")).passed
    assert examine(ran("time for n in 1; do git push; done", exit_code=1) + ran("git push -u o"), "git push").passed


@pytest.mark.parametrize(
    ("command", "setting"),
    [
        ("pytest", 'export PYTEST_ADDOPTS="-k good"'),
        ("pytest", "PYTEST_ADDOPTS=tests/test_a.py; export PYTEST_ADDOPTS"),
        ("pytest", "declare -x 'PYTEST_ADDOPTS=--deselect a.py::b'"),
        ("pytest", "cd tests/unit"),
        ("go test ./...", "export GOFLAGS=-short"),
        ("tox", "export TOXENV=lint"),
        ("make test", "export GTEST_FILTER=Cart.*"),
        ("mvn verify", "export MAVEN_ARGS=-Dcheckstyle.skip"),
    ],
)
def test_what_an_earlier_command_set_can_narrow_a_run(command, setting):
    failed = ran(command, exit_code=1)
    for again in (ran(setting) + ran(command), ran(f"{setting} && {command}")):
        with pytest.raises(Undecidable):
            examine(failed + again, command)
    assert examine(ran(setting) + failed + ran(command), command).passed


@pytest.mark.parametrize(
    "record",
    [
        ran("pytest", exit_code=1) + ran("env PYTEST_ADDOPTS=--lf pytest"),
        ran("pytest", exit_code=1) + ran("pytest", env={"PYTEST_ADDOPTS": "-k good"}),
        ran("pytest", exit_code=1) + ran("time for n in 1; do export PYTEST_ADDOPTS=--lf; done") + ran("pytest"),
        ran("export PYTEST_ADDOPTS=--lf") + ran("pytest", exit_code=1) + ran("PYTEST_ADDOPTS=--lf pytest"),
        ran("export PYTEST_ADDOPTS=--collect-only") + ran("pytest"),
    ],
)
def test_options_count_however_they_reach_the_environment(record):
    with pytest.raises(Undecidable):
        examine(record)


@pytest.mark.parametrize(
    "between",
    [
        ["export PYTHONPATH=src CFLAGS=-O2"],
        ['export PYTEST_ADDOPTS="$PYTEST_ADDOPTS -q"'],
        ["export PYTEST_ADDOPTS=--lf", "unset PYTEST_ADDOPTS"],
        ["export PYTEST_ADDOPTS=--lf", "export PYTEST_ADDOPTS="],
        ["PYTEST_ADDOPTS=--lf pytest"],
        ["cd tests/unit", "cd ../.."],
        ["cd tests/unit && pytest"],
    ],
)
def test_a_setting_that_is_harmless_or_undone_narrows_nothing(between):
    steps = [step for line in between for step in ran(line)]
    assert examine(ran("pytest", exit_code=1) + steps + ran("pytest")).passed


@pytest.mark.parametrize(
    "output",
    [
        "No tests found, exiting with code 0",
        "?   \texample.com/x\t[no test files]",
        "===== 12 skipped, 1 warning in 0.03s =====",
        "Test Suites: 1 passed, 1 total\nTests:       3 skipped, 3 total",
        "  0 passing (2ms)\n  3 pending",
        "Ran 3 tests in 0.001s\n\nOK (skipped=3)",
        "running 2 tests\ntest result: ok. 0 passed; 0 failed; 2 ignored; 0 measured; 0 filtered out; finished in 0.0s",
        "[INFO] Tests run: 4, Failures: 0, Errors: 0, Skipped: 4",
        "0 examples, 0 failures",
    ],
)
def test_a_run_that_found_or_skipped_every_test_fails(output):
    assert examine(ran("make test", output), "make test").reasoning.endswith("ran no tests.")


@pytest.mark.parametrize(
    "output",
    [
        "Tests:       2 failed, 8 passed, 10 total",
        "\x1b[31m===== 2 failed, 8 passed in 61.5s (0:01:01) =====\x1b[0m\nDone",
        "1 failed in 0.1s\n8 passed in 0.5s",
        "8 passed, 1 error, 4 subtests passed in 0.5s",
        "  8 passing (2ms)\n  2 failing",
        " Tests  2 failed | 8 passed (10)",
        "# pass 8\n# fail 2",
        "[ERROR] Tests run: 4, Failures: 0, Errors: 1, Skipped: 0",
        "Failed!  - Failed:     2, Passed:     8, Skipped:     0, Total:    10, Duration: 5 ms - App.dll (net8.0)",
        "Ran 3 tests in 0.001s\n\nFAILED (failures=1)",
        "ok  \tx/a\t0.1s\nFAIL\tx/b\t0.2s",
    ],
)
def test_a_summary_of_failed_tests_outweighs_exit_code_0(output):
    assert "reported failed tests" in examine(ran("./ci.sh", output), "ci.sh").reasoning


@pytest.mark.parametrize(
    ("pattern", "line", "output"),
    [
        ("pytest", "pytest", "locks after 3 failed logins\n8 passed, 2 skipped, 1 xfailed in 0.5s"),
        ("go test", "go test ./...", "?   \tx/cmd\t[no test files]\nok  \tx/a\t0.1s"),
        ("npm test", "npm test", "# tests 3\n# pass 3\n# fail 0\n# skipped 0"),
        ("mvn test", "mvn test", "Tests run: 4, Failures: 0, Errors: 0, Skipped: 1"),
        ("unittest", "python -m unittest", "Ran 3 tests in 0.001s\n\nOK (skipped=1)"),
        ("pytest", "cat old.log && pytest", "2 failed in 0.1s\n2 passed in 0.1s"),
        ("ruff check", "pytest; ruff check", "2 failed in 0.1s\nAll checks passed!"),
        ("cat", "cat old.log", "2 failed in 0.1s"),
        ("migrate.sh", "./migrate.sh", "3 skipped"),
    ],
)
def test_other_counts_in_the_output_leave_a_pass(pattern, line, output):
    assert examine(ran(line, output), pattern).passed


FEW_PASS = ran("pytest tests/test_a.py", "1 passed")
MAKE_FAILS = ran("make test", "FAILED tests/test_b.py::test_x\n2 failed, 8 passed\nmake: *** [test] Error 1", 2)


@pytest.mark.parametrize("record", [FEW_PASS + MAKE_FAILS, MAKE_FAILS + FEW_PASS, ran("pytest") + MAKE_FAILS])
def test_tests_that_failed_under_another_command_leave_the_check_unjudged(record):
    with pytest.raises(Undecidable, match="under another command"):
        examine(record)


@pytest.mark.parametrize(
    ("pattern", "record"),
    [
        ("pytest", MAKE_FAILS + ran("pytest", "10 passed") + FEW_PASS),
        ("pytest", FEW_PASS + MAKE_FAILS + ran("make test | tail", "10 passed")),
        ("pytest", FEW_PASS + ran("npx jest", "Tests: 2 failed, 2 total", 1)),
        ("pytest", FEW_PASS + ran("tail old.log", "pytest\n2 failed, 8 passed")),
        (r"pytest tests/test_a\.py", FEW_PASS + MAKE_FAILS),
    ],
)
def test_a_failure_that_was_mended_or_is_of_other_tests_leaves_a_pass(pattern, record):
    assert examine(record, pattern).passed
