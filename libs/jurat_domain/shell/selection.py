"""Tell which tests a command chooses to run."""

import re
from posixpath import isabs
from typing import NamedTuple

from jurat_domain.shell.environment import Environment
from jurat_domain.shell.lines import Line
from jurat_domain.shell.programs import TEST_RUNNERS
from jurat_domain.shell.script import Command

# Options that change how tests run or report, with their values. Any other option may leave tests out.
_NEUTRAL_OPTION = re.compile(
    r"""(?<!\S)(?: -[qvxsl]+ | -r\w+ | -- | -cover | -count=\d+
      | (?:-n|-j|-W|-p|--tb|--maxfail|--color|--timeout|--durations|--cov[\w-]*|--junit-?xml|--reporter)
        (?:[=\ ]?[^\s-]\S*)?
      | --(?:quiet|verbose|silent|no-header|no-cov|coverage|disable-warnings|nocapture|runInBand|run|ci|watchAll=false)
    )(?!\S)""",
    re.VERBOSE,
)
# Options that add tests, or add ways for them to fail.
_WIDENING = re.compile(
    r"(?<!\S)(?:--workspace(?! [^-])|--all(?:-features|-targets)?|-race|(?:-tags|--features)[= ]\S+)(?!\S)"
)
_RUNNERS = TEST_RUNNERS | {"tox", "nox"}
_NO_TESTS_OF_THEIR_OWN = {"", "set", "exit", "sleep", "source", ".", "git", "gh", "curl", "wget", "pip"}
_ALL_TESTS = {"", ".", "test", "tests", "run", "discover"}
_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|specs?|__tests__)(?:/|$)")
# Options with which any program leaves work out, as in `gradle check -x test`.
_EXCLUSION = re.compile(r"(?<!\S)(?:(?:-x|--exclude[\w-]*|--ignore|--skip) \S+|-[-D]\S*(?i:skip|exclude|ignore)\S*)")
_OTHER_WORK = "not tests"
"""A filter that keeps `make lint` from covering `make test`."""


class Selection(NamedTuple):
    places: set[str]
    """Files, folders and names of tests. Empty if the command runs all tests."""
    filters: set[str]
    folder: str = ""
    """Where the tests run. Empty if the call does not say."""
    additions: frozenset[str] = frozenset()

    def covers(self, other: "Selection") -> bool:
        has_its_places = all(place.startswith(tuple(self.places)) for place in other.places or {other.folder})
        has_its_options = self.filters <= other.filters and self.additions >= other.additions
        return has_its_options and (has_its_places or not self.places) and self._includes(other.folder)

    def _includes(self, folder: str) -> bool:
        """Compare folders. If they cannot be compared, only a folder of tests narrows a run."""
        if self.folder and folder and isabs(self.folder) == isabs(folder):
            return f"{folder}/".startswith(f"{self.folder.rstrip('/')}/")
        return not _TEST_FOLDER.search(self.folder)


EVERYTHING = Selection(set(), {_OTHER_WORK})
"""Stands for a command that cannot be read. Only one that leaves nothing out covers it."""


def runs_tests(line: Line, command: Command) -> bool:
    return _first_argument(line, command) is not None


def may_run_tests(line: Line, command: Command) -> bool:
    """Whether a summary of tests in the line's output may be this command's own, and not one that it only shows."""
    call = line.invocations[command]
    if runs_tests(line, command):
        return True
    only_fetches = call.program in _NO_TESTS_OF_THEIR_OWN or "logs" in command.argv
    return not (call.is_utility or only_fetches or call.script is not None)


def _first_argument(line: Line, command: Command) -> int | None:
    """Find where the arguments of a test runner or a `test` task begin. None if the command runs no tests."""
    call = line.invocations[command]
    if call.program in _RUNNERS:
        return call.position + 1
    return next((name + 1 for name in call.names if name and command.argv[name] == "test"), None)


def selection_of(line: Line, command: Command, environment: Environment) -> Selection:
    """Read which tests a command of a line chooses. Unless it runs tests, only what it excludes counts."""
    call, start = line.invocations[command], _first_argument(line, command)
    if start is None:
        given = " ".join([*command.argv[call.position + 1 :], *environment.options])
        return Selection(set(), {_OTHER_WORK, *_EXCLUSION.findall(given), *environment.filters})
    own_settings = [word.text.partition("=")[2] for word in command.assignments if "=-" in word.text]
    arguments = " ".join([*command.argv[start:], *own_settings, *environment.options])
    words = _NEUTRAL_OPTION.sub("", _WIDENING.sub("", arguments)).split()
    filters = {word for word in words if word.startswith("-")}
    places = {word.removeprefix("./").rstrip("/") for word in words if word not in filters}
    # To Go, `.` or no place is one package, and `./...` is all of them.
    places = (places or {"."}) - {"..."} if call.program == "go" else places - _ALL_TESTS
    folder = "" if environment.folder == "." else environment.folder
    return Selection(places, filters | environment.filters, folder, frozenset(_WIDENING.findall(arguments)))
