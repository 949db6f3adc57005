"""Tell which tests a command chooses to run."""

from jurat_domain.shell.programs import TEST_RUNNERS, Invocation
from jurat_domain.shell.script import Command

_FILTERS = ("-k", "-m", "-t", "--deselect", "--ignore", "--ignore-glob", "--grep", "--filter")
_ALL_TESTS = ("", ".", "test", "tests", "run", "discover")


def chosen_tests(command: Command, call: Invocation) -> set[str]:
    """List the files, tests and filters given to a test runner. With none, it runs every test."""
    if call.program not in TEST_RUNNERS:
        return set()
    operands = (command.argv[name].removeprefix("./").rstrip("/") for name in call.names if name > call.position)
    filters = {word for word in command.argv[call.position :] if word.partition("=")[0] in _FILTERS}
    return filters | {word for word in operands if word not in _ALL_TESTS and not word.isdigit() and word != "auto"}


def is_narrower(tests: set[str], other: set[str]) -> bool:
    """Whether `tests` are only part of `other`, as `a.py::test_x` is of `a.py`."""
    if tests < other:
        return other.isdisjoint(_FILTERS)
    if not other or not (tests - other).isdisjoint(_FILTERS):
        return bool(tests)
    return tests != other and all(test.startswith(tuple(other)) for test in tests)
