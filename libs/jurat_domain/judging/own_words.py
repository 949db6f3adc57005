"""Find the agent's own words in tool calls and results: `echo tests passed` is no evidence that they did."""

import re
from collections.abc import Iterator
from itertools import dropwhile
from typing import NamedTuple

from jurat_domain.record import ToolCall
from jurat_domain.shell.lines import Line, lines_of
from jurat_domain.shell.parsing import NO_FILE
from jurat_domain.shell.programs import Invocation
from jurat_domain.shell.results import EXIT_CODE
from jurat_domain.shell.script import Command, Compound, Script, Unreadable, commands_in

_THINK_TOOL = re.compile(
    r"(?i:think(?:ing)?(?:_?tool)?|thought|sequential_?thinking|reason(?:ing)?|reflect|scratch_?pad|echo"
    r"|todo_?(?:write|read|list)?|(?:write|read|update|manage)_?todo(?:s|_?list)|task_?tracker"
    r"|(?:update_?)?plan|exit_?plan_?mode)|Task(?:Create|Update|List|Get)"
)
_ANSWER_TOOL = re.compile(
    r"final_?(?:answer|result|response|output)|(?:submit_?)?answer|respond|finish|done|structured_?output"
    r"|attempt_?completion|task_?(?:complete|done)|(?:send_?)?message_?(?:to_?)?user",
    re.IGNORECASE,
)
_TOOL_FOR_TALKING = re.compile(
    r"(?:message_?)?(?:ask|tell|notify|reply|respond|say|speak)(?:_?(?:to_?)?(?:user|human|followup)(?:_?question)?)?",
    re.IGNORECASE,
)
_REMARK_KEYS = ("description", "explanation", "justification", "thought", "reason")
_CODE_KEYS = ("code", "source", "script")
_WITHOUT_EFFECT = ("", "cd", "true", ":", "sleep", "set", "exit", "export")
_PRINTER = re.compile(r"echo|printf?|write-(?:host|output|information|verbose|warning|error)", re.IGNORECASE)
_COPIES_STDIN = ("cat", "head", "tail", "tee", "out-host", "out-string", "out-null")
_WINDOWS_SHELL = re.compile(r"(?:pwsh|powershell|cmd)(?:\.exe)?", re.IGNORECASE)
_STARTS_MORE = re.compile(r"[;&|>(\n]")
_LITERAL = r"""[fr]?(?:\"{3}.*?\"{3}|'{3}.*?'{3}|"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+')|\d[\d.]*+"""
_PRINT = re.compile(
    rf"\b(?:print|puts|console\.log|(?:sys|process)\.stdout\.write) ?\(?\s*+(?:(?:{_LITERAL})[\s,+]*+)++\)?", re.DOTALL
)
_COMMENT = re.compile(r"(?:^|\s)#.*")
_WORD = re.compile(r"\w+")
_ESCAPE = re.compile(r"\\(?:[nrt]|(?:033|e|x1b|u001b)\[[\d;]*m)")


class OwnWords(NamedTuple):
    all: bool = False
    """The call only holds or prints the agent's words."""
    in_call: str = ""
    in_result: str = ""


def speaks_to_user(call: ToolCall) -> bool:
    """Whether the user is shown the call's arguments as a message, as with `final_answer` or `ask_user`."""
    name = call.name.replace("-", "_")
    return bool(_ANSWER_TOOL.fullmatch(name) or _TOOL_FOR_TALKING.fullmatch(name))


def own_words(call: ToolCall) -> OwnWords:
    if call.by_jurat:
        return OwnWords()
    name = call.name.replace("-", "_")
    if call.unobserved or _THINK_TOOL.fullmatch(name) or _ANSWER_TOOL.fullmatch(name):
        return OwnWords(all=True)
    arguments = call.arguments if isinstance(call.arguments, dict) else {"code": call.arguments}
    code = "\n".join(text for key in _CODE_KEYS if isinstance(text := arguments.get(key), str))
    if _only_prints(code):
        return OwnWords(all=True)
    printed = " ".join(_PRINT.findall(code))
    if not (text := "\n".join(lines_of(call))):
        return OwnWords(in_call=printed, in_result=printed)
    try:
        line = Line(text)
    except (Unreadable, RecursionError):
        # The line cannot be parsed, so if it prints at all, treat all its words as printed.
        return OwnWords(in_result=text if re.search("echo|print|cat|(?i:write-)", text) else "")
    remarks = [call.full_name, *arguments, *(str(arguments.get(key, "")) for key in _REMARK_KEYS)]
    return _in_shell(line, printed, [*remarks, *_COMMENT.findall(text)])


def _in_shell(line: Line, printed_by_code: str, remarks: list[str]) -> OwnWords:
    """Find the words that a line only prints. `remarks` are the parts that do not run, such as comments."""
    calls = line.invocations
    feeding = {command for script in (line.script, *line.inner.values()) for command in _feeding(line, script)}
    working = [command for command, call in calls.items() if command in feeding or _does_work(command, call)]
    if not working:
        return OwnWords(all=True)
    pieces = [piece for command, call in calls.items() for piece in _printed_by(command, call)]
    printed = " ".join([printed_by_code, *pieces])
    acting = [c for c in working if c in feeding or c.writes_file or not is_printer(c, calls[c])]
    done = {word for command in acting for word in words_in(_PRINT.sub("", command.source))}
    said = [word for word in words_in(" ".join([printed, *remarks])) if word not in done]
    return OwnWords(in_call=" ".join(said), in_result=printed.strip())


def are_among(quote: str, own: str) -> bool:
    """Whether every word of a quote, apart from an exit code, is in `own`."""
    words = words_in(EXIT_CODE.sub("", quote)) or words_in(quote)
    known = set(words_in(own))
    # Accept parts of words too: a quote may cut a word, and some languages have no spaces.
    return all(word in known or (word in own and (len(word) > 3 or not word.isascii())) for word in words)


def words_in(text: str) -> list[str]:
    return _WORD.findall(_ESCAPE.sub(" ", text))


def _only_prints(code: str) -> bool:
    rest, prints = _PRINT.subn("", code)
    return prints > 0 and "{" not in code and not _WORD.search(_COMMENT.sub("", rest))


def is_printer(command: Command, call: Invocation) -> bool:
    """Whether the command only prints what the line gives it, as `echo` does, or `cat` with no file."""
    arguments = command.argv[call.position + 1 :]
    if _WINDOWS_SHELL.fullmatch(call.program):
        script = " ".join(dropwhile(lambda word: word.startswith(("-", "/")), arguments))
        return bool(_PRINTER.fullmatch(script.partition(" ")[0])) and not _STARTS_MORE.search(script)
    if call.program.lower() not in _COPIES_STDIN or command.reads_file:
        return bool(_PRINTER.fullmatch(call.program))
    return all(word.startswith("-") or word.isdigit() or NO_FILE.fullmatch(word) for word in arguments)


def _does_work(command: Command, call: Invocation) -> bool:
    if command.writes_file:
        return True
    if call.code is not None:
        return not _only_prints(call.code)
    if is_printer(command, call):
        return any("$UNKNOWN" in word.passed_on for word in command.words)
    return call.script is None and call.program not in _WITHOUT_EFFECT


def _printed_by(command: Command, call: Invocation) -> list[str]:
    if command.writes_file:
        return []
    if call.code is not None:
        return _PRINT.findall(call.code)
    if is_printer(command, call):
        return [*command.argv, command.stdin or ""]
    # Count assigned values as printed, as in `MSG=ok; echo $MSG`.
    return [word.passed_on for word in command.assignments] if call.program in ("", "export") else []


def _feeding(line: Line, script: Script) -> Iterator[Command]:
    """Yield the commands of each pipeline whose last command does work, as in `echo "DELETE …" | psql`."""
    if isinstance(script, Compound):
        commands = list(commands_in(script))
        if script.kind == "pipeline" and commands and _does_work(commands[-1], line.invocations[commands[-1]]):
            yield from commands
        else:
            yield from (command for part in script.parts for command in _feeding(line, part))
