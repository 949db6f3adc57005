"""Tell which tests a command chooses to run."""

import re
from typing import NamedTuple

from jurat_domain.shell.lines import Line
from jurat_domain.shell.programs import TEST_RUNNERS
from jurat_domain.shell.script import Command

# Options that change how tests run or report, with their values. Any other option may leave tests out.
_NEUTRAL_OPTION = re.compile(
    r"""(?<!\S)(?: -[qvxsl]+ | -r\w+ | -- | -race | -cover | -count=\d+
      | (?:-n|-j|-W|-p|--tb|--maxfail|--color|--timeout|--durations|--cov[\w-]*|--junit-?xml|--reporter)
        (?:[=\ ]?[^\s-]\S*)?
      | --(?:quiet|verbose|silent|no-header|no-cov|coverage|disable-warnings|nocapture|runInBand|run|ci|watchAll=false)
    )(?!\S)""",
    re.VERBOSE,
)
_ALL_TESTS = {"", ".", "test", "tests", "run", "discover"}


class Selection(NamedTuple):
    places: set[str]
    """Files, folders and names of tests. Empty if the command runs all tests."""
    filters: set[str]

    def covers(self, other: "Selection") -> bool:
        has_its_places = bool(other.places) and all(place.startswith(tuple(self.places)) for place in other.places)
        return self.filters <= other.filters and (has_its_places or not self.places)


def selection_of(line: Line, command: Command) -> Selection | None:
    """Return None unless the command runs tests, as `pytest` and `cargo test` do."""
    call, argv = line.invocations[command], command.argv
    start = call.position if call.program in TEST_RUNNERS else next((n for n in call.names if argv[n] == "test"), 0)
    if not start and call.program not in TEST_RUNNERS:
        return None
    from_environment = [word.text.partition("=")[2] for word in command.assignments if "=-" in word.text]
    words = _NEUTRAL_OPTION.sub("", " ".join([*argv[start + 1 :], *from_environment])).split()
    filters = {word for word in words if word.startswith("-")}
    entered = [each.argv[-1] for each in line.invocations if each.argv[:1] == ["cd"] and "test" in each.argv[-1]]
    places = {word.removeprefix("./").rstrip("/") for word in (*words, *entered) if word not in filters}
    # To Go, `.` is one package, and `./...` is all of them.
    return Selection(places - ({"..."} if call.program == "go" else _ALL_TESTS), filters)
