"""Find the changed files that an `after` line names or reads, and the tests among them."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from fnmatch import fnmatchcase

from jurat_domain.changes.paths import (
    is_build_file,
    is_test,
    is_test_case,
    is_within,
    overrides_tests,
    sounds_like_a_check,
)
from jurat_domain.scripts import is_code
from jurat_domain.shell.lines import Line, with_usual_names
from jurat_domain.shell.programs import TEST_RUNNERS, Invocation
from jurat_domain.shell.script import Unreadable

_WORD = re.compile(r"""[^\s;&|<>()'"=:,]+""")
_OTHER_RUNNERS = ("tox", "nox", "ctest", "bats")
_TEST_TASK = re.compile(r"test|spec\b|verify")
_COMPARERS = ("diff", "cmp")
_ASSERTS = re.compile(r"^\s*assert\b|\b(?:unittest|pytest|expect\(|assert\.\w+\(|grep -\w*q)|^\s*(?:test|diff) ", re.M)


class AfterLine:
    """`given` are the files that the task came with, hidden ones too. `read_given` returns the text of one."""

    def __init__(self, text: str, given: Collection[str], read_given: Callable[[str], str]) -> None:
        self._given, self._read_given = given, read_given
        try:
            line = Line(with_usual_names(text))
            calls = [(command.argv, call) for command, call in line.invocations.items()]
        except (Unreadable, RecursionError):
            calls = []
        self._folders = ["", *_folders_entered(calls)]
        arguments = [word for argv, _ in calls for word in argv]
        self._named = self._paths([*_WORD.findall(text), *arguments])
        # `grep` and `ls` only look at a test. Any other program may run one, or compare with it.
        only_looks = bool(calls) and all(call.is_utility and call.program not in _COMPARERS for _, call in calls)
        self._used = self._paths([word for call in calls for word in _words_run(*call)])
        self._used.update(path for path in self._named if sounds_like_a_check(path) and not only_looks)
        scripts = [path for path in self._used if path in given and is_code(path)]
        self._runs_tests = not calls or any(_runs_tests(*call) for call in calls)
        self._runs_tests |= any(map(self._is_checking_script, scripts))
        self._chosen = [path for path in self._used if is_test_case(path) and path in given]
        if self._runs_tests and any(call.program not in TEST_RUNNERS for _, call in calls):
            self._used |= self._named_by_build_files()

    def names(self, path: str) -> bool:
        """Whether the line names the file, or a folder that holds it."""
        return is_within(path, self._named) or _matches(path, self._named)

    def names_exactly(self, path: str) -> bool:
        return path in self._named

    def is_judged_by(self, path: str) -> bool:
        """Whether the file decides what the line checks, and is not what the line is checking."""
        is_used = path in self._used or _matches(path, self._used) or is_within(path, filter(is_test, self._used))
        if is_used and self._is_checking_script(path):
            return True
        if not self._runs_tests:
            return False
        if is_test_case(path) and self._chosen:
            return self.names(path)
        return is_test(path) or is_build_file(path) or overrides_tests(path)

    def _is_checking_script(self, path: str) -> bool:
        return sounds_like_a_check(path) or (path in self._given and bool(_ASSERTS.search(self._read_given(path))))

    def _named_by_build_files(self) -> set[str]:
        """List the scripts that a Makefile or package.json hands its tests to."""
        recipes = [self._read_given(path) for path in self._paths(["Makefile", "package.json"]) if path in self._given]
        paths = self._paths([word for recipe in recipes for word in _WORD.findall(recipe)])
        return {path for path in paths if path in self._given and sounds_like_a_check(path)}

    def _paths(self, words: list[str]) -> set[str]:
        """List all that the words may mean, as files or as Python modules, from any folder that the line enters."""
        names = {name for word in words if word for name in (word.partition("::")[0], *_module_files(word)) if name}
        return {posixpath.normpath(posixpath.join(folder, name)) for folder in self._folders for name in names}


def _folders_entered(calls: list[tuple[list[str], Invocation]]) -> Iterator[str]:
    folder = ""
    for argv, call in calls:
        if call.program in ("cd", "pushd"):
            folder = posixpath.join(folder, argv[-1])
            yield from (folder, argv[-1])
        yield from (argv[n + 1] for n, word in enumerate(argv[:-1]) if word in ("-C", "--prefix", "--directory"))


def _words_run(argv: list[str], call: Invocation) -> list[str]:
    """List the programs, scripts and tests that a command runs."""
    if call.program in ("make", "gmake"):
        return [argv[n + 1] for n, word in enumerate(argv[:-1]) if word in ("-f", "--file")]
    return [argv[position] for position in call.names]


def _runs_tests(argv: list[str], call: Invocation) -> bool:
    if call.is_utility:
        return False
    names = [argv[position] for position in call.names]
    is_runner = call.program in (*TEST_RUNNERS, *_OTHER_RUNNERS) or "--test" in argv
    is_make_check = call.program == "make" and "check" in names
    return is_runner or is_make_check or any(_TEST_TASK.match(name) for name in names[1:])


def _module_files(word: str) -> Iterator[str]:
    """`a.b.Case` may be in `a.py` or `a/b.py`, or in a package of such a name."""
    parts = word.split(".")
    if all(map(str.isidentifier, parts)) and parts[-1] not in ("py", "sh", "js", "txt"):
        for end in range(1, len(parts) + 1):
            module = "/".join(parts[:end])
            yield from (f"{module}.py", f"{module}/__init__.py", f"{module}/__main__.py")


def _matches(path: str, patterns: set[str]) -> bool:
    return any(fnmatchcase(path, pattern) for pattern in patterns if "*" in pattern)
