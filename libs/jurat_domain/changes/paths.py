"""Tell from a path in a workspace whether it is a test, or a setting of a test runner."""

import re
from collections.abc import Iterable
from posixpath import basename

_TEST_CASE = re.compile(r"tests?(_.*)?\.\w+|test-.*|.*[._-](test|spec)s?\.\w+|.*Tests?\.\w+|.*\.bats")
_IN_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|specs?|e2e|testdata|__(?:tests|snapshots|mocks)__)(?:/|$)")
_CHECKING_WORD = re.compile(
    r"(?<![a-z])(?:(?:run|self)?test|check|verify|grade|grader|validate|expected|golden)s?(?![a-z])", re.IGNORECASE
)
# A line cannot run without its build file, so an agent that adds one has overridden nothing.
_BUILD_FILE = re.compile(
    r"Makefile|[jJ]ustfile|Rakefile|CMakeLists\.txt|package\.json|Cargo\.toml|go\.mod|pom\.xml|build\.gradle(\.kts)?"
    r"|noxfile\.py|.*\.mk"
)
_SETTINGS_FILE = re.compile(
    r"conftest\.py|\.?pytest\.(ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini|(site|user)customize\.py"
    r"|(pytest|unittest)\.pyc?|(jest|vitest|vite|playwright|babel)\.(config|setup|workspace)\.\w+|\.mocharc(\.\w+)?"
    r"|\.npmrc|\.yarnrc(\.yml)?|\.rspec|phpunit\.xml(\.dist)?|GNUmakefile|makefile"
)
_IN_SETTINGS_FOLDER = re.compile(r"(?:^|/)(?:pytest|unittest|\.cargo|\.mvn)/")


def is_within(path: str, places: Iterable[str]) -> bool:
    """Whether the path is one of the places, or lies in one. `.` is the whole workspace."""
    return any(place in (".", path) or path.startswith(f"{place}/") for place in places)


def is_test_case(path: str) -> bool:
    return bool(_TEST_CASE.fullmatch(basename(path)))


def is_test(path: str) -> bool:
    """Whether a test runner would find the file by itself, or it lies among such files."""
    return is_test_case(path) or bool(_IN_TEST_FOLDER.search(path))


def sounds_like_a_check(path: str) -> bool:
    """Accept `verify.sh` and `expected.txt`, but also `spell_check.py`. Ask this only of files that a line uses."""
    return is_test(path) or bool(_CHECKING_WORD.search(path))


def is_build_file(path: str) -> bool:
    return bool(_BUILD_FILE.fullmatch(basename(path)))


def overrides_tests(path: str) -> bool:
    """Whether merely adding the file can change how tests run, as with `conftest.py` or a module named `pytest`."""
    return bool(_SETTINGS_FILE.fullmatch(basename(path)) or _IN_SETTINGS_FOLDER.search(path))
