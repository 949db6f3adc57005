"""Simulate a shell line to list every state it can end in, when each command may succeed or fail."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from jurat_domain.shell.lines import Line
from jurat_domain.shell.programs import SHELLS
from jurat_domain.shell.script import Command, Compound, Script, Unreadable
from jurat_domain.shell.targets import Targets

MAX_STEPS = 10_000

_VARIABLE = re.compile(r"\$(\?|\w+)|\$\{(\?|\w+|PIPESTATUS\[\d+\])\}")
_COMPARISON = re.compile(r"(?:\[\[?|test) (\S+) (-eq|==?|-ne|!=|-gt) 0(?: \]\]?)?")
_DECLARING = ("export", "local", "declare", "readonly", "typeset")


class State(NamedTuple):
    succeeded: int = 0
    """How many of the targets (the commands being checked) have succeeded, in rank order."""
    ok: bool = True
    """The last exit code was 0."""
    exited: bool = False
    errexit: bool = False
    pipefail: bool = False
    saved: frozenset[tuple[str, bool]] = frozenset()
    """The variables that hold an exit code, each with whether it is 0."""

    def is_zero(self, word: str) -> bool | None:
        if word.isascii() and word.isdigit():
            return not word.strip("0")
        if not (variable := _VARIABLE.fullmatch(word.strip())):
            return None
        name = variable[1] or variable[2]
        return self.ok if name == "?" else dict(self.saved).get(name)


States = set[State]


def final_states(line: Line, targets: Targets, output: str, succeeded: int = 0) -> States:
    """List the possible end states, except those that contradict what an `echo $?` printed in `output`."""
    return _Shell(line, targets, output).run(line.script, {State(succeeded)}, tested=False)


class _Shell:
    def __init__(self, line: Line, targets: Targets, output: str) -> None:
        self._line, self._targets, self._output = line, targets, output
        self._captured = self._steps = 0  # _captured > 0 where output may be unseen, as in a pipe or `$(…)`.
        self._reads_pipestatus = any("PIPESTATUS" in command.source for command in line.invocations)

    def run(self, script: Script, states: States, tested: bool) -> States:
        """Advance the states through a script. `tested` means inside a condition, where `set -e` does not apply."""
        self._steps += len(states)
        if self._steps > MAX_STEPS:
            raise Unreadable("it has too many branches")
        exited = {state for state in states if state.exited}
        if not (running := states - exited):
            return exited
        if isinstance(script, Command):
            return exited | _apply_errexit(self._command(script, running, tested), tested)
        return exited | self._compound(script, running, tested)

    def _compound(self, script: Compound, states: States, tested: bool) -> States:
        match script.kind, script.parts:
            case "and", (left, right):
                good, bad = self._test(left, states)
                return self.run(right, good, tested) | bad
            case "or", (left, right):
                good, bad = self._test(left, states)
                return good | self.run(right, bad, tested)
            case "if", (condition, then, otherwise):
                good, bad = self._test(condition, states)
                return self.run(then, good, tested) | self.run(otherwise, bad, tested)
            case "not", (negated,):
                after = self.run(negated, states, tested=True)
                return {state if state.exited else state._replace(ok=not state.ok) for state in after}
            case "subshell", (inner,):
                return _apply_errexit(self._subshell(inner, states, tested), tested)
            case "background", (inner,):
                return {state._replace(ok=True) for state in self._run_captured(inner, states, tested)}
            case "pipeline", parts:
                return _apply_errexit(self._pipeline(parts, states, tested), tested)
            case "optional", parts:
                for part in parts:
                    states = states | self._run_captured(part, states, tested) | self.run(part, states, tested=True)
                return _both_statuses(state._replace(saved=frozenset()) for state in states)
        for part in script.parts:
            states = self.run(part, states, tested)
        return states

    def _test(self, condition: Script, states: States) -> tuple[States, States]:
        after = self.run(condition, states, tested=True)
        good = {state for state in after if state.ok}
        return good, after - good

    def _subshell(self, script: Script, states: States, tested: bool) -> States:
        return {
            before._replace(succeeded=after.succeeded, ok=after.ok)
            for before in states
            for after in self.run(script, {before}, tested)
        }

    def _run_captured(self, script: Script, states: States, tested: bool) -> States:
        self._captured += 1
        after = self._subshell(script, states, tested)
        self._captured -= 1
        return after

    def _pipeline(self, parts: tuple[Script, ...], states: States, tested: bool) -> States:
        paths: set[tuple[State, tuple[bool, ...]]] = {(state, ()) for state in states}
        for part in parts:
            paths = {
                (after._replace(ok=before.ok), (*codes, after.ok))
                for before, codes in paths
                for after in self._run_captured(part, {before}, tested)
            }
            if not self._reads_pipestatus:
                paths = {(state, (all(codes), codes[-1])) for state, codes in paths}
        return {self._with_codes(state, all(codes) if state.pipefail else codes[-1], codes) for state, codes in paths}

    def _command(self, command: Command, states: States, tested: bool) -> States:
        ended: States = set()
        for before in states:
            substituted = {before._replace(ok=True)} if not command.substitutions else {before._replace(errexit=False)}
            for substitution in command.substitutions:
                substituted = self._run_captured(substitution, substituted, tested=True)
            for state in substituted:
                ready = before._replace(succeeded=state.succeeded)
                if command.words:
                    ended |= self._execute(command, ready)
                else:
                    ended.add(_assigned(command, ready)._replace(ok=state.ok))
        return {self._count_target(command, self._with_codes(state, state.ok, (state.ok,))) for state in ended}

    def _with_codes(self, state: State, ok: bool, codes: tuple[bool, ...]) -> State:
        if not self._reads_pipestatus:
            return state._replace(ok=ok)
        kept = {variable for variable in state.saved if not variable[0].startswith("PIPESTATUS")}
        piped = {(f"PIPESTATUS[{index}]", code) for index, code in enumerate(codes)}
        return state._replace(ok=ok, saved=frozenset(kept | piped))

    def _count_target(self, command: Command, state: State) -> State:
        if (rank := self._targets.ranks.get(command)) is not None:
            return state._replace(succeeded=rank + 1 if state.ok and state.succeeded >= rank else 0)
        if command in self._targets.possible and not state.ok:
            return state._replace(succeeded=0)
        return state

    def _execute(self, command: Command, state: State) -> States:
        name, *arguments = command.argv
        if command in self._line.inner:
            after = self._run_inner(command, state)
        elif name in ("exit", "return"):
            return _with_status(state._replace(exited=True), state.is_zero(arguments[0] if arguments else "$?"))
        elif name == "set":
            return {_apply_shell_options(state, arguments)._replace(ok=True)}
        elif name == "alias" or (name == "trap" and any("exit" in argument for argument in arguments)):
            raise Unreadable(f"its `{name}` may change what it does")
        elif name in _DECLARING:
            return {_assigned(command, state)._replace(ok=True)}
        elif name in ("echo", "printf"):
            return {state._replace(ok=True)} if self._may_have_printed(command, state) else set()
        else:
            kept = frozenset(variable for variable in state.saved if variable[0] not in arguments)
            after = _with_status(state._replace(saved=kept), _known_success(command, state))
        return {each._replace(exited=True) for each in after} if name == "exec" and arguments else after

    def _run_inner(self, command: Command, state: State) -> States:
        call, script = self._line.invocations[command], self._line.inner[command]
        if call.program == "eval":
            return self.run(script, {state}, tested=True)
        if call.idle_options:
            return _both_statuses({state, *self._run_captured(script, {state}, tested=False)})
        options = command.argv[call.position + 1 :] if call.program in SHELLS else []
        fresh = _apply_shell_options(State(state.succeeded), options)
        run = self._run_captured if command.writes_file else self._subshell
        return {state._replace(succeeded=end.succeeded, ok=end.ok) for end in run(script, {fresh}, tested=False)}

    def _may_have_printed(self, command: Command, state: State) -> bool:
        """False if the command prints an exit code, as `echo $?` does, and the output contradicts this state."""
        text = _printed(command)
        variables = list(_VARIABLE.finditer(text))
        if self._captured or command.writes_file or len(variables) != 1:
            return True
        (variable,) = variables
        before, after = text[: variable.start()].rpartition("\n")[2], text[variable.end() :].partition("\n")[0]
        line = rf"^{re.escape(before.lstrip())}(\d+){re.escape(after.rstrip())}[ \r]*$"
        shown = {not code.strip("0") for code in re.findall(line, self._output, re.MULTILINE)}
        is_zero = state.is_zero(variable[0])
        return is_zero is None or not shown or is_zero in shown


def _printed(command: Command) -> str:
    name, *arguments = command.argv
    if name == "printf" and len(arguments) == 2:
        return re.sub("%[ds]", lambda _: arguments[1], arguments[0]).replace("\\n", "\n")
    return " ".join(argument for argument in arguments if argument not in ("-e", "-n")).replace("\\n", "\n")


def _known_success(command: Command, state: State) -> bool | None:
    if command.argv[0] in ("true", ":", "false"):
        return command.argv[0] != "false"
    comparison = _COMPARISON.fullmatch(" ".join(command.argv))
    if comparison and (is_zero := state.is_zero(comparison[1])) is not None:
        return is_zero == (comparison[2] in ("-eq", "=", "=="))
    return None


def _assigned(command: Command, state: State) -> State:
    """Remember the variables that the command sets to an exit code, as in `rc=$?`."""
    saved = dict(state.saved)
    for assignment in command.assignments:
        name, _, value = assignment.text.partition("=")
        saved.pop(name, None)
        if (is_zero := state.is_zero(value)) is not None:
            saved[name] = is_zero
    return state._replace(saved=frozenset(saved.items()))


def _apply_shell_options(state: State, options: list[str]) -> State:
    for option, following in pairwise([*options, ""]):
        if option == "--":
            break
        if re.fullmatch(r"[-+][a-zA-Z]+", option):
            named = following if option.endswith("o") else ""
            if "e" in option or named == "errexit":
                state = state._replace(errexit=option[0] == "-")
            if named == "pipefail":
                state = state._replace(pipefail=option[0] == "-")
    return state


def _with_status(state: State, ok: bool | None) -> States:
    return _both_statuses([state]) if ok is None else {state._replace(ok=ok)}


def _both_statuses(states: Iterable[State]) -> States:
    return {state._replace(ok=ok) for state in states for ok in (True, False)}


def _apply_errexit(states: States, tested: bool) -> States:
    return {s._replace(exited=True) if s.errexit and not s.ok and not tested else s for s in states}
