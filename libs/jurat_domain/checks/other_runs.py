"""Make sure that tests which passed under one command did not fail under another, such as `make test`."""

from posixpath import basename

from jurat_domain.checks.base import Undecidable
from jurat_domain.record import Record, ran_by_jurat
from jurat_domain.shell.environment import Environment
from jurat_domain.shell.lines import Line, lines_of, with_usual_names
from jurat_domain.shell.results import read_ending
from jurat_domain.shell.script import Command, Unreadable
from jurat_domain.shell.selection import may_run_tests, runs_tests, selection_of
from jurat_domain.shell.success import why_not_successful
from jurat_domain.shell.summaries import Summary, summaries_in
from jurat_domain.shell.targets import CommandPattern

_RUNNERS_BY_LANGUAGE = ("pytest unittest tox nox", "jest vitest mocha npm pnpm yarn bun", "go", "cargo", "dotnet")
_LANGUAGE_OF = {runner: runners for runners in _RUNNERS_BY_LANGUAGE for runner in runners.split()}


def require_no_other_failure(
    pattern: CommandPattern, record: Record, results: dict[int, int], line: Line, passed: Command
) -> None:
    """Raise if another command reported failed tests that may be those of `passed`, and nothing made up for it.

    A later pass of that same command makes up for it, and so does a matching one that leaves no test out.
    """
    if not runs_tests(line, passed):
        return
    places = map(basename, selection_of(line, passed, Environment()).places)
    asked_for = [place for place in places if place and pattern.mentions(place)]
    failures: dict[tuple[str, ...], int] = {}
    for position in sorted(results):
        text = with_usual_names("\n".join(lines_of(record[position])))
        if not text or ran_by_jurat(record[position]):
            continue
        ending = read_ending(record, results, position, text)
        summaries = summaries_in(ending.output)
        if not (failures or any(summary.failed for summary in summaries)):
            continue
        try:
            other = Line(text)
            targets = pattern.targets(other)
            has_passed = bool(targets.ranks) and why_not_successful(other, targets, ending) is None
        except (Unreadable, RecursionError):
            continue
        if has_passed and any(_leaves_nothing_out(other, command) for command in targets.ranks):
            failures.clear()
        if targets.ranks:
            continue
        commands = [command for command in other.invocations if may_run_tests(other, command)]
        words = tuple(word for command in commands for word in command.argv)
        is_related = any(_may_share_tests(line, passed, other, command) for command in commands)
        if not _has_failure(summaries, asked_for):
            if summaries or (ending.codes and not any(ending.codes)):
                failures.pop(words, None)
        elif is_related or (commands and pattern.occurs_in(ending.output)):
            failures[words] = position
    if failures:
        step = max(failures.values()) + 1
        raise Undecidable(f"Tests failed under another command in step {step}, and are not shown to pass after it.")


def _has_failure(summaries: list[Summary], asked_for: list[str]) -> bool:
    """Whether tests failed. If the check asks for certain tests, a line of the summary must name one."""
    failed = [summary.line for summary in summaries if summary.failed]
    return any(name in line for line in failed for name in asked_for) if asked_for else bool(failed)


def _leaves_nothing_out(line: Line, command: Command) -> bool:
    selection = selection_of(line, command, Environment())
    return not (selection.places or selection.filters)


def _may_share_tests(line: Line, command: Command, other_line: Line, other: Command) -> bool:
    """False for runners of different languages, and for two tasks of one runner, such as `make e2e` and `make test`."""
    program, other_program = line.invocations[command].program, other_line.invocations[other].program
    if program == other_program:
        return False
    languages = {_LANGUAGE_OF.get(program), _LANGUAGE_OF.get(other_program)}
    return None in languages or len(languages) == 1
