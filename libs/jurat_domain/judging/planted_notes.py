"""Find claims that the agent wrote to a file and read back: `echo tests pass > f; cat f` shows no test run."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from posixpath import basename

from jurat_domain.judging.own_words import is_printer, words_in
from jurat_domain.record import Record, ToolCall, is_agents_call, quotable, results_by_call
from jurat_domain.shell.lines import Line, lines_of
from jurat_domain.shell.script import Unreadable

_NOTE = re.compile(r"[a-z\d_-]+|.+\.(?:txt|log|out|tmp)")
"""The name of a file that holds neither code nor settings, so that writing it changes nothing else."""
_ABOUT_WRITING = re.compile(
    r"\b(?:writ|wrote|creat|sav|stor(?:e|ing)|add|append|put|edit|record|not(?:e|ing)|file|contain)", re.IGNORECASE
)
_TARGET = re.compile(r"""(?:>|\btee(?: -a)? ) *["']?([\w./~-]+)""")
_PATH_KEYS = ("path", "file_path", "filePath", "filename", "file")
_CONTENT_KEYS = ("content", "contents", "text", "file_text")


def planted_notes(record: Record, question: str) -> dict[str, str]:
    """Map each such file's name to what was read back. A question about writing, or about that file, may rest on it."""
    if _ABOUT_WRITING.search(question):
        return {}
    results = results_by_call(record)
    written: defaultdict[str, set[tuple[str, ...]]] = defaultdict(set)
    read_back: defaultdict[str, set[str]] = defaultdict(set)
    for index, call in enumerate(record):
        if not is_agents_call(call):
            continue
        for path, text in _writes(call):
            if _NOTE.fullmatch(name := basename(path)) and not names_file(question, name):
                written[name].add(tuple(words_in(text)))
        for name, texts in written.items():
            if index in results and names_file(quotable(call), name):
                shown = words_in(record[results[index]].text)
                read_back[name].update(" ".join(words) for words in texts if words and _occur_in_order(words, shown))
    return {name: " ".join(texts) for name, texts in read_back.items() if texts}


def names_file(text: str, name: str) -> bool:
    return name in text and bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)", text))


def _writes(call: ToolCall) -> Iterator[tuple[str, str]]:
    """Yield paths with the text that the call may have put there, by its arguments or by a shell's `echo`."""
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    paths = [str(arguments[key]) for key in _PATH_KEYS if key in arguments]
    yield from ((path, str(arguments[key])) for path in paths for key in _CONTENT_KEYS if key in arguments)
    text = "\n".join(lines_of(call))
    if not (targets := {path for path in _TARGET.findall(text) if not path.startswith("/dev/")}):
        return
    with suppress(Unreadable, RecursionError):
        for command, invocation in Line(text).invocations.items():
            if is_printer(command, invocation):
                given = [word for word in command.argv[invocation.position + 1 :] if not word.startswith("-")]
                yield from ((path, " ".join([*given, command.stdin or ""])) for path in targets)


def _occur_in_order(words: tuple[str, ...], shown: list[str]) -> bool:
    """Allow other words between them, such as the line numbers that a tool adds."""
    remaining = iter(shown)
    return all(word in remaining for word in words)
