"""Find the words that name what a command runs: `pytest` in `uv run pytest`, but not in `pip install pytest`."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from jurat_domain.shell.script import Command


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _table(*rows: str) -> dict[str, frozenset[str]]:
    """Index rows of the form `program, program: word word` by program."""
    pairs = (row.split(": ") for row in rows)
    return {program: _words(words) for programs, words in pairs for program in programs.split(", ")}


SHELLS = _words("sh bash zsh dash ash ksh")
TEST_RUNNERS = _words("pytest py.test unittest jest vitest mocha rspec phpunit")
# These run the command that follows their options, and end with its exit code.
_WRAPPERS = _words(
    "env time timeout gtimeout nice ionice nohup sudo doas command builtin exec stdbuf unbuffer xvfb-run caffeinate"
    " uvx npx pnpx bunx cross-env dotenv busybox ssh source . python pypy py node tsx ts-node ruby perl php"
)
_WRAPPING_SUBCOMMANDS = _table(
    "uv, poetry, pipenv, pdm, hatch, rye, pixi, pipx, coverage, conda, mamba, micromamba, dotenv, deno: run",
    "npm, pnpm, yarn, bun: run run-script exec dlx x",
    "docker, podman, docker-compose: run exec",
    "bundle, pyenv, rbenv, asdf, mise, kubectl, composer: exec",
)
# These wrappers take one argument before the command: a duration, a host, an image or a container.
_WITH_OPERAND = _words("timeout gtimeout ssh docker podman docker-compose kubectl")
_WITH_SUBCOMMANDS = _WRAPPING_SUBCOMMANDS.keys() | _words(
    "git gh pip cargo go dotnet swift mix flutter dart terraform helm apt apt-get apk dnf yum brew gem ruff"
    " playwright rails manage.py django-admin setup.py artisan alembic dbt ng next vite"
)
# Each argument names a task or test to run, as in `make lint test`.
_TASK_RUNNERS = TEST_RUNNERS | _words(
    "make gmake just task rake invoke gradle gradlew mvn mvnw sbt bazel ninja tox nox turbo nx"
)
# `npm test` is short for `npm run test`.
_SCRIPT_RUNNERS = _words("npm pnpm yarn")
_NEVER_RUN_ARGUMENTS = _words(
    "echo printf cat head tail less more tee grep egrep fgrep rg ag sed awk cut sort uniq wc diff jq ls tree find stat"
    " file which whereis type hash man cd pushd mkdir touch rm cp mv ln chmod export unset test [ [[ ps pgrep pkill"
    " kill killall true false : apply_patch vi vim nano code"
)
_TEXT_VIEWERS = _words("cat head tail less more grep egrep fgrep rg ag sed awk cut sort uniq wc diff jq nl journalctl")
_OPTIONS_WITH_VALUE = _table(
    "timeout, gtimeout: -s -k --signal --kill-after",
    "python, pypy, py: -W -X",
    "conda, mamba, micromamba: -n --name -p --prefix --cwd",
    "poetry, pdm: -C --directory -p -P --project",
    "uv, uvx: -w --with --with-editable --with-requirements --from -p --python --project --directory --package --extra"
    " --group --only-group --no-group --env-file --index --index-url --cache-dir",
    "npm, pnpm, yarn, bun, npx, bunx: -C --prefix --dir --cwd -F --filter --workspace -p --package",
    "docker, podman, docker-compose: -e --env --env-file -v --volume --mount -w --workdir -u --user -p --publish"
    " -f --file --name --network --platform --entrypoint --profile -m --memory --cpus",
    "make, gmake: -C -f -o -I --directory --file",
    "pytest, py.test: -c -o -p --ignore --ignore-glob --deselect --rootdir --junitxml",
    "gradle, gradlew: -x --exclude-task -p",
    f"{', '.join(SHELLS)}: -o +o -O --rcfile",
    "env: -u --unset -C --chdir",
    "time: -f -o",
    "nice: -n",
    "ionice: -c -n",
    "sudo: -u --user -g -D",
    "stdbuf: -i -o -e",
    "ssh: -i -p -o -l -F -J",
    "node: -r --require --import --loader",
    "coverage: --source --rcfile --include --omit --data-file",
    "kubectl: -n --namespace -c --container --context",
    "pipx: --spec --python",
    "pixi: -e --environment",
    "git: -C -c",
    "xvfb-run: -s -n -f -e",
)
# "Idle" options, such as `--help` or `--detach`, let a program exit with 0 without having done its work.
# Test runners' long options apply to every program, since `npm test` passes them on.
_ALWAYS_IDLE = _words("--help --version --dry-run --listTests --showConfig --clearCache --collect-only --exit-zero")
_IDLE = _table(
    "pytest, py.test: -h -V -VV --collectonly --co --fixtures --fixtures-per-test --markers"
    " --setup-plan --setup-only --cache-show",
    "make, gmake: -n -q -t -v -i --just-print --question --touch --ignore-errors",
    "docker, podman, docker-compose: -d --detach",
    "mvn, mvnw: -v -DskipTests -Dmaven.test.skip -Dmaven.test.failure.ignore -fn --fail-never",
    "npm, pnpm, yarn: -v",
    "tox, nox, just, task: -l --list --notest",
    f"{', '.join(SHELLS)}: -n",
    "command: -v -V",
    "sudo: -b -l",
    "ssh: -f",
    "node: -v -c --check",
    "jest, tsc: -v --init",
    "vitest: -v list",
    "ctest: -N --show-only",
    "cargo: --no-run --list",
    "go: -list -n",
    "dotnet test: -t --list-tests",
    "playwright: --list",
    "manage.py, django-admin: --plan",
    "git push, git add, git clean, git rm: -n",
    "go test: -c",
)
_H_IS_NOT_HELP = _words("df du ls free sort")
_INLINE_CODE = _table("python, pypy, py: -c", "node: -e -p --eval", "ruby, perl: -e", "php: -r")
_VERSIONED = re.compile(r"\A(python|pypy|pip)[\d.]*(?:\.exe)?\Z")
_ASSIGNMENT = re.compile(r"\w+=")


class Invocation(NamedTuple):
    names: list[int]
    """The positions of the words that name what is run: programs, scripts, subcommands, tasks and tests."""
    program: str
    """The last program in the chain of wrappers."""
    position: int
    idle_options: list[str]
    script: str | None = None
    """The text passed to a shell, as in `bash -c SCRIPT`."""
    code: str | None = None
    """The text passed to another interpreter, as in `python -c CODE`."""

    @property
    def only_mentions(self) -> bool:
        """Whether the arguments outside `names` are known not to run, like `pytest` in `echo pytest`."""
        return self.program in _NEVER_RUN_ARGUMENTS or self.program in _WITH_SUBCOMMANDS or self.script is not None

    @property
    def shows_text(self) -> bool:
        """Whether the program prints text that it is given or finds in files, as `tail` does."""
        return self.program in _TEXT_VIEWERS

    @property
    def is_utility(self) -> bool:
        """Whether the program is known to start no other, as with `cat` or `mkdir`."""
        return self.program in _NEVER_RUN_ARGUMENTS or self.shows_text


def program_of(word: str) -> str:
    return _VERSIONED.sub(r"\1", word.rpartition("/")[2])


def invocation_of(command: Command) -> Invocation:
    argv = command.argv
    names: list[int] = []
    idle: list[str] = []
    program, position, following = "", 0, 0
    while following < len(argv):
        position, program = following, program_of(argv[following])
        names.append(position)
        following = _next_operand(argv, position + 1, program)
        if program in _WITH_SUBCOMMANDS and following < len(argv):
            if argv[following] in ("compose", "tool") and following + 1 < len(argv):
                names.append(following)
                following = _next_operand(argv, following + 1, program)
            wraps = following < len(argv) and argv[following] in _WRAPPING_SUBCOMMANDS.get(program, ())
            if following < len(argv):
                names.append(following)
            following = _next_operand(argv, following + 1, program)
        else:
            wraps = program in _WRAPPERS or program in SHELLS
        if not wraps:
            break
        if program in _WITH_OPERAND:
            following = _next_operand(argv, following + 1, program)
        options = argv[position + 1 : following]
        idle += idle_options(program, options)
        if (script := _script(command, program, options, following)) is not None:
            return Invocation(names, program, position, idle, script=script)
        if following < len(argv) and not _INLINE_CODE.get(program, frozenset()).isdisjoint(options):
            return Invocation(names, program, position, idle, code=argv[following])
    if program == "eval":
        return Invocation(names, program, position, idle, script=_joined(command, position + 1))
    while program in _TASK_RUNNERS and following < len(argv):
        names.append(following)
        following = _next_operand(argv, following + 1, program)
    subcommand = argv[names[-1]] if names else ""
    settings = [word.text.partition("=")[2] for word in command.assignments]
    idle += idle_options(program, [*" ".join(settings).split(), *argv[position + 1 :]], subcommand)
    return Invocation(names, program, position, idle, code=command.stdin if program in _INLINE_CODE else None)


def tasks_in(names: list[str]) -> Iterator[tuple[str, str]]:
    """Pair each program among a command's names with its subcommand, its script, or each of its tasks."""
    for index, name in enumerate(names):
        program, following = program_of(name), names[index + 1 :]
        if program in _TASK_RUNNERS:
            yield from ((program, task) for task in following)
            return
        if program in _SCRIPT_RUNNERS and following[:1] == ["run"]:
            following = following[1:]
        if program in _WITH_SUBCOMMANDS and following:
            yield program, following[0]


def _next_operand(argv: list[str], index: int, program: str) -> int:
    """Return the next index that is not an option or NAME=value. It may be past the end of `argv`."""
    with_value = _OPTIONS_WITH_VALUE.get(program, frozenset())
    while index < len(argv) and (argv[index].startswith(("-", "+")) or _ASSIGNMENT.match(argv[index])):
        ends_in_set_option = program in SHELLS and re.fullmatch(r"-[a-z]*o", argv[index])
        index += 2 if argv[index] in with_value or ends_in_set_option else 1
    return index


def _joined(command: Command, start: int) -> str:
    return " ".join(word.passed_on for word in command.words[start:])


def _script(command: Command, program: str, options: list[str], operand: int) -> str | None:
    has_operand = operand < len(command.words)
    if program == "ssh":
        return _joined(command, operand) if has_operand else command.stdin
    if program not in SHELLS:
        return None
    if not has_operand:
        return command.stdin
    is_inline = any(re.fullmatch(r"-[a-z]*c[a-z]*", option) for option in options)
    return command.words[operand].passed_on if is_inline else None


def idle_options(program: str, arguments: list[str], subcommand: str = "") -> list[str]:
    """List the arguments, such as `--help`, that let the program exit with 0 without doing its work."""
    known = _ALWAYS_IDLE.union(_IDLE.get(program, ()), _IDLE.get(f"{program} {subcommand}", ()))
    idle = []
    for argument, following in pairwise([*arguments, ""]):
        option, _, value = argument.partition("=")
        # `helm install --version 1.2` names a version, and `psql -h HOST` a host.
        names_version = option == "--version" and (value or following)[:1].isdigit()
        asks_for_help = option in ("-h", "-V") and not following and program not in _H_IS_NOT_HELP
        if (option in known and not names_version and value != "false") or asks_for_help:
            idle.append(option)
    return idle
