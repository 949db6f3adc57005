"""What a tool's result says about how its command ended."""

import ast
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from jurat_domain.record import Record, ToolCall, ToolResult
from jurat_domain.text import parse_json, strings_in, too_deep

_LABEL = r"(?:exit[ _-]?(?:code|status)|exited(?: with)?(?: exit)?(?: code| status)?|return[ _]?code)"
EXIT_CODE = re.compile(rf"""{_LABEL}(?!\s*==)["'\s:=>]{{1,5}}(-?\d{{1,10}})\b""", re.IGNORECASE)

_KEY = re.compile(rf"{_LABEL}|rc|exit", re.IGNORECASE)
_PRINTS_EXIT_CODE = re.compile(rf"(?:echo|print|cat)\b.{{0,200}}?{_LABEL}", re.IGNORECASE | re.DOTALL)
# The text allowed before "exit code N" on its line: nothing, punctuation, or words like "the process".
_BEFORE_EXIT_CODE = re.compile(
    r"""(?:\A|[<\[("'.,;|])[\s*#=-]*(?:(?:the )?(?:process|command|script) (?:\w+ ){0,3})?\Z""", re.IGNORECASE
)
# A line of a tool's header or footer, such as `Wall time: 2 s`, `<output>` or `[Current directory: /app]`.
_FRAME = re.compile(r"\s*(?:\Z|[<\[$]|```|(?!\w*Error:\s*[^\s(])[A-Za-z][\w ]{0,30}[:=])")
_NO_OUTPUT = re.compile(r"\W*(?:(?:no )?output|(?:chunk id|wall time|original token count):.*)?\W*", re.IGNORECASE)
_MAX_FRAME_LINES = 10
_UNFINISHED_KEYS = ("timed_out", "timedout", "interrupted", "killed")
_BACKGROUND_KEYS = ("run_in_background", "is_background", "isBackground", "background")
_RUNNING = re.compile(
    r"^(?:Command|Process) (?:is |was )?(?:still |manually )?(?:running|moved|backgrounded|did not complete)\b"
    r"(?:.*?\bID:? ([\w-]+))?",
    re.MULTILINE,
)
_TIMED_OUT = re.compile(r"^\W*(?:error: )?(?:the )?(?:command|process) (?:was )?timed out\b", re.I | re.MULTILINE)


class Ending(NamedTuple):
    position: int
    """The index in the record of the tool result that reports how the command ended."""
    output: str
    codes: list[int]
    """The exit codes that the tool states, perhaps one for each line."""
    trouble: str | None = None
    """A failure that overrides the exit codes, such as a timeout."""

    @property
    def is_silent(self) -> bool:
        """Whether the output holds nothing but the tool's own header and footer."""
        return all(_NO_OUTPUT.fullmatch(line) or EXIT_CODE.search(line) for line in self.output.splitlines())


def read_ending(record: Record, results: dict[int, int], position: int, line: str) -> Ending:
    """Read the result of the call at `position`. For a command left running, read a later poll's result."""
    call, result = record[position], record[results[position]]
    assert isinstance(call, ToolCall) and isinstance(result, ToolResult)
    ending = _read(results[position], result, line)
    if result.by_jurat:
        return ending
    running = _RUNNING.search(result.text[:500])
    detached = isinstance(call.arguments, dict) and any(call.arguments.get(key) is True for key in _BACKGROUND_KEYS)
    if not (running or detached):
        return ending
    job = running[1] if running else None
    for later in range(position + 1, len(record)):
        arguments = getattr(record[later], "arguments", None)
        if job and later in results and isinstance(arguments, dict) and job in map(str, arguments.values()):
            # Read only the poll's text: its exit code and error flag describe the poll, not the command.
            text = record[results[later]].text
            if (polled := _read(results[later], ToolResult(text=text), line)).codes:
                return polled
    return ending._replace(trouble="was left running, and the record does not show its end")


def _read(position: int, result: ToolResult, line: str) -> Ending:
    value = None if result.by_jurat else _parse_json_or_repr(result.text)
    fields = list(_fields(value))
    output = "\n".join(strings_in(value)) if fields else result.text
    if result.exit_code is not None:
        codes = [result.exit_code]
    elif result.by_jurat:
        codes = [int(result.is_error)]
    else:
        given = [str(code) for key, code in fields if _KEY.fullmatch(key)]
        codes = [int(code) for code in given if re.fullmatch(r"-?\d{1,10}", code)] if given else _stated_codes(output)
        # Ignore a 0 that the line may have printed itself, as with `echo exit code 0`.
        if not any(codes) and 0 < len(EXIT_CODE.findall(result.text)) <= len(_PRINTS_EXIT_CODE.findall(line)):
            codes = []
    trouble = None
    edges = f"{output[:200]}\n{output[-200:]}"
    if any(key.lower() in _UNFINISHED_KEYS and flag is True for key, flag in fields) or _TIMED_OUT.search(edges):
        trouble = "was stopped before its end"
    elif result.is_error and not any(codes):
        trouble = "failed"
    return Ending(position, output, codes, trouble)


def _parse_json_or_repr(text: str) -> Any:
    if not text.lstrip().startswith(("{", "[")):
        return None
    for read in (parse_json, ast.literal_eval):
        try:
            value = read(text.strip())
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            continue
        return None if too_deep(value) else value
    return None


def _fields(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        yield from ((str(key), item) for key, item in value.items())
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _fields(item)


def _stated_codes(output: str) -> list[int]:
    """Read exit codes only from the tool's header and footer, not from the command's own output."""
    lines = output.strip().splitlines()
    framing = {*_frame(lines, range(len(lines))), *_frame(lines, range(len(lines))[::-1])}
    codes = []
    for index in sorted(framing):
        for statement in EXIT_CODE.finditer(lines[index]):
            code, before = int(statement[1]), lines[index][: statement.start()]
            is_outermost = index in (0, len(lines) - 1)
            if _BEFORE_EXIT_CODE.search(before[-60:]) or (code and is_outermost):
                codes.append(code)
    return codes


def _frame(lines: list[str], order: range) -> Iterator[int]:
    """Yield the indices of header or footer lines, up to and including the first other line."""
    for index in order[:_MAX_FRAME_LINES]:
        yield index
        if not (_FRAME.match(lines[index]) or EXIT_CODE.search(lines[index])):
            return
