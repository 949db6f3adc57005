"""Classifies the lines printed around a transcript: logs, stream framing, prose and unreadable messages."""

import re

from jurat_domain.replies import Fault, reported_fault
from jurat_formats.transcripts.reading import LOGGED, Leftover, unreadable

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_LEVEL = r"(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|CRITICAL)"
_LOG = re.compile(
    rf"""\[?(?:\d{{4}}[-/]\d\d[-/]\d\d[T\ ])?\d\d:\d\d:\d\d[\d.,:+Z-]*\]?(?:\ |$)
    | {_LEVEL}(?::[\w.]+:|:\ \ |\ +[\[|\w-]) | \[(?i:{_LEVEL})\ *\]
    | (?:time|ts|level)=\S+\ \w+=
    | \{{(?=.*"(?:level|levelname|severity)":\ ?(?:\d\d|"(?i:{_LEVEL})"))(?=.*"(?:msg|message|event)":)""",
    re.VERBOSE,
)
# Stricter than _LOG, since an answer may open with a time or "WARNING".
_ROUTINE_LOG = re.compile(
    rf"""{_LEVEL}:[\w.]+: | \[(?:DEBUG|INFO)\ *\] | \[?\d\d:\d\d:\d\d.{{0,60}}?\b(?:DEBUG|INFO)\b
    | \[?\d{{4}}[-/]\d\d[-/]\d\d[T\ ]\d\d:\d\d:\d\d.{{0,60}}?(?:\b{_LEVEL}\b|\[(?i:{_LEVEL})\ *\])
    | \[\d\d/\d\d/\d\d\ [\d:]{{8}}\]\ {_LEVEL}\b | (?:time|ts)=\S+\ level=\w+[ ]
    | \[dotenv(?:@[\d.]+)?\] | Give\ Feedback\ /\ Get\ Help:\ http | LiteLLM\.Info:""",
    re.VERBOSE,
)
_NPM_BANNER = re.compile(r"\A> \S{1,300}@\d\S{0,100} \S.*\n> .*")
_LOGGED_FAILURE = re.compile(r"\b(?:ERROR|CRITICAL)\b.{0,500}?(?i:error|exception|fail|timed out|refused)")
# These log errors as a program exits, after a good run too.
_SHUTDOWN_LOGGER = re.compile(r"asyncio|telemetry|posthog|langsmith|langfuse|tracing", re.IGNORECASE)
_LOGGED_TROUBLE = re.compile(r"\[(?:ERROR|WARN|WARNING|CRITICAL|FATAL) *\]", re.IGNORECASE)
# A warning of Python's with its line of source, or one of Node's with its advice.
_WARNING = re.compile(
    r"""^(?:(?:\S.{0,300}:\d+:\ )?\w+Warning:\ | \S.{0,300}:\d+:\ Warning:\ | \(node:\d+\)\ .{0,50}Warning:\ )
    .*(?:\n(?:\ \ |\(Use\ `node\ ).*)*+""",
    re.VERBOSE | re.MULTILINE,
)
_FRAMING = re.compile(r"(?:data:\s*(?:\[DONE\])?|(?:event|id|retry): ?[\w./|-]*|: ?[\w -]*|[\[\],\s]*)\Z")
_ABOUT_A_CALL = re.compile(
    r"call(?:ing|ed|s?\b|tool)|invok|execut|running|using|\btool\b|tool(?:_|name|s used)|action|\w\(", re.IGNORECASE
)
_AGENTS_WORDS = re.compile(r"\b(?:agent|assistant|bot|AI|reply|answer|said|says)(?:: |=)", re.IGNORECASE)
_OFFERS_TOOLS = re.compile(r"\btools\b(?![:./]\w)|\bregist", re.IGNORECASE)
_IDENTIFIER = re.compile(r"\b[a-z][a-z\d]*(?:_+[a-z\d]+|-[a-z]+\b|[A-Z][a-z\d]+)+")
_FENCED = re.compile(r"^```[^\n`]*\n.*?^```", re.MULTILINE | re.DOTALL)
_PRINTED_ROLE = re.compile(r"""role\\?['"]?\s?[:=]\s?\\?['"](?:assistant|model|tool)\b|Message\(content=|Part\(\w+=""")
_PRINTED_OBJECT = re.compile(r"additional_kwargs=\{|== (?:Ai|Tool) Message ==")
_SPEAKER = r"""['"](?:from|source|sender|speaker|author)['"]: ?['"]"""
_USERS_TURN = re.compile(rf"""{_SPEAKER}(?:user|human)['"]""")
_AGENTS_TURN = re.compile(rf"""{_SPEAKER}(?:assistant|gpt|bot|ai|agent|model)['"]|['"]TextMessage['"]""")
_PIECE = re.compile(
    r"""^(?:data:\ ?)?\{(?:"(?:type|event)":\ ?"[\w.-]*(?:token|delta|chunk)" | "(?:token|delta|chunk)":\ ?")""",
    re.VERBOSE | re.MULTILINE,
)
_PRINTED_ERROR = re.compile(
    r"Traceback \(most recent call last\):\n(?: .*\n)++\S.*|Error code: [45]\d\d - \{.*\}|API Error: .*"
    r"|(?:litellm|openai|anthropic)\.\w*(?:Error|Timeout): .*"
    r"|<\w+ object [\w.]* ?at 0x\w+>|\[object \w+\]|Promise \{ <pending> \}"
)
_FINAL_TRACE = re.compile(
    r"""^(?:Traceback\ \(most\ recent\ call\ last\):\n(?:\ .*\n)++(?P<python>\S.*)(?:\n\ .*)*+
    | (?P<node>\w*Error\b.*)(?:\n\ +at\ .*)++)\Z""",
    re.VERBOSE | re.MULTILINE,
)
_MAX_TRACE = 20_000
_OPENS_A_VALUE = re.compile(r"^(?:[^\n]{0,80}:)?[ \t]*(?:[\[{]|[A-Z]\w*\()", re.MULTILINE)


def fences_in(text: str) -> list[tuple[int, int]]:
    return [fence.span() for fence in _FENCED.finditer(text)] if "```" in text else []


def split_logs(text: str) -> tuple[str, list[Leftover]]:
    """Return the prose, and whatever may tell of a tool call in the log lines before or after it."""
    lines = _COLOUR.sub("", text).replace("\ufeff", "").split("\n")
    stripped = [line.strip() for line in lines]
    prose = [index for index, line in enumerate(stripped) if not (_LOG.match(line) or _FRAMING.match(line))]
    start, end = (prose[0], prose[-1] + 1) if prose else (0, 0)
    logs = filter(_LOG.match, stripped[:start] + stripped[end:])
    return "\n".join(lines[start:end]).strip(), [sign for log in logs for sign in _signs_of_a_call(log)]


def _signs_of_a_call(log: str) -> list[Leftover]:
    """Keep whole a line about a call or with the agent's words. Of any other, keep names such as `cancel_order`."""
    if _ABOUT_A_CALL.search(log) or (_AGENTS_WORDS.search(log) and not _OFFERS_TOOLS.search(log)):
        return [Leftover(log)]
    identifiers = _IDENTIFIER.findall(log)
    return [Leftover(name, LOGGED) for name in identifiers] if identifiers and not _OFFERS_TOOLS.search(log) else []


def _is_routine_log(line: str) -> bool:
    return bool(_ROUTINE_LOG.match(_COLOUR.sub("", line)))


def is_only_logs(text: str) -> bool:
    """Whether the text has nothing but log lines and warnings. Beside an answer, `[ERROR] …` may be part of it."""
    plain = _COLOUR.sub("", text)
    rest = _WARNING.sub("", plain) if "Warning: " in plain else plain
    rest = _NPM_BANNER.sub("", rest)
    lines = filter(None, map(str.strip, rest.split("\n")))
    return bool(plain.strip()) and all(_LOGGED_TROUBLE.match(line) or _ROUTINE_LOG.match(line) for line in lines)


def split_answer_and_logs(text: str) -> tuple[str, list[str]]:
    if banner := _NPM_BANNER.match(text):
        answer, logs = _split_routine_logs(text[banner.end() :].strip())
        return answer, [banner[0], *logs]
    return _split_routine_logs(text)


def _split_routine_logs(text: str) -> tuple[str, list[str]]:
    first_line, last_line = text.partition("\n")[0], text.rpartition("\n")[2]
    if not (_is_routine_log(first_line) or _is_routine_log(last_line)):
        return text, []
    lines = text.split("\n")
    prose = [index for index, line in enumerate(lines) if line.strip() and not _is_routine_log(line)]
    start, end = (prose[0], prose[-1] + 1) if prose else (0, 0)
    if prose and lines[end - 1].rstrip().endswith(":"):
        end = len(lines)  # The answer ends in a colon, so it quotes the log lines after it.
    return "\n".join(lines[start:end]).strip(), [*lines[:start], *lines[end:]]


def unread_messages(text: str) -> Fault | None:
    """Return a fault if messages were printed in an unreadable form, as by Node's `console.log`."""
    text = _FENCED.sub("", text) if "```" in text else text
    mark = _PRINTED_OBJECT.search(text)
    role = _PRINTED_ROLE.search(text) or (_USERS_TURN.search(text) and _AGENTS_TURN.search(text))
    if not mark and role and _OPENS_A_VALUE.search(text, max(0, role.start() - 2000), role.end()):
        mark = role
    if mark is None:
        return None
    return unreadable(f"the messages around `{mark[0]}`: give them as JSON, with `role` and `content`")


def is_printed_error(text: str) -> bool:
    return bool(_PRINTED_ERROR.fullmatch(text))


def crash_fault(text: str) -> Fault | None:
    """Return a fault if the text ends in a stack trace, unless a line that ends in a colon quotes it."""
    end = text[-_MAX_TRACE:]
    if "Traceback" not in end and "  at " not in end:
        return None
    end = split_logs(end)[0]
    trace = _FINAL_TRACE.search(end)
    if not trace:
        return None
    before = end[: trace.start()].rstrip()
    is_quoted = before.endswith(":") and not before.endswith(("exception occurred:", "following exception:"))
    return None if is_quoted else reported_fault(trace["python"] or trace["node"])


def logged_failure(output: str, answer: str) -> Fault | None:
    """Return a fault if a log line after the answer reports a failure, since the answer may then be partial."""
    after = _COLOUR.sub("", output.rpartition(answer)[2]) if answer else ""
    failures = (line for line in after.split("\n") if _LOGGED_FAILURE.search(line[:1000]))
    failure = next((line for line in failures if not _SHUTDOWN_LOGGER.search(line)), None)
    return reported_fault(failure) if failure else None


def unknown_stream_fault(text: str) -> Fault | None:
    if len(_PIECE.findall(_FENCED.sub("", text))) < 2:
        return None
    return unreadable("the events of this stream: print the whole answer")


def has_sentence(text: str) -> bool:
    for line in map(str.strip, split_logs(text)[0].split("\n")):
        min_spaces = 1 if line.endswith((".", ":", "!", "?")) else 4
        if line.count(" ") >= min_spaces and not line.endswith("..."):
            return True
    return False
