"""Recognise tool results that report a failed call."""

import ast
import re
from contextlib import suppress

from jurat_domain.folding import fold_lookalikes
from jurat_domain.text import parse_json

_NO_ERROR = re.compile(
    r"""\W{0,5}(?:errors?|failed|failures?)
    (?:(?:\W{1,4}|\ \w+s:\ )(?:0|none|null|false)\b(?!\.\d) | \ rate(?::|\ is|\ was)\ \d)""",
    re.IGNORECASE | re.VERBOSE,
)
_ERROR_OPENING = re.compile(
    r"""\W{0,5}(?:
        (?:error|err|fatal|failed|failure|exception|traceback|unauthori[sz]ed|forbidden|tool_use_error)\b
        | (?-i:[\w.]{0,80}[a-zA-Z](?:Error|Exception))\s?[:()]
        | (?-i:[\w.]{1,80}\.(?:errors?|exc|exceptions)\.[A-Z]\w*)[:()]
        | (?:\w+\ ){1,3}(?:error|exception)(?::|\ (?:has\ )?occurred|\ while|\ was\ )
        | (?:(?:the\ )?(?:tool|request|command|operation|execution|connection)|function|call)\b[^\n.]{0,60}?
            \b(?:failed|timed\ out|refused|raised)\b
        | (?:(?:the\ )?tool|function)\b[^\n.]{0,100}?
            \b(?:not\ (?:found|approved|executed)|cancell?ed|denied|rejected|interrupted|limit\ exceeded)\b
        | (?:the\ )?user\ (?:rejected|denied|declined)\ (?:the\ |this\ )?tool | (?:unknown|no\ such)\ tool
        | \S+\ is\ not\ a\ valid\ tool | \d+\ validation\ errors?\ for | mcp\ error | internal\ server\ error
        | (?!no\ |none\ |nothing\ |0\ )(?:\w+\ ){1,2}failed(?::|\ with|\ because|\.?\Z)
        | (?:unable\ to|could\ not|couldn't|cannot|timed\ out|timeout\b|invalid\ |something\ went\ wrong)
        | errno\ -?\d | (?:\w+\ )?(?-i:E(?:CONN[A-Z]+|TIMEDOUT|NOTFOUND|NOENT|ACCES))\b | https?connectionpool\(
        | (?:[\w#'-]+\ ){1,3}(?:could\ not\ be|was\ declined) | duplicate\ key | the\ user\ doesn't\ want\ to\ proceed
        | not\ (?:authenticated|authori[sz]ed) | authentication\ (?:required|credentials\ were\ not)
        | (?:permission|access)\ denied | (?:client|server)\ error\ '[45]\d\d | (?:[\w#'-]+\ ){0,3}not\ found\.?\Z
        | (?:http(?:/[\d.]+)?|status(?:[\ _]code)?)[\s:=]{1,3}[45]\d\d\b
        | (?:[45]\d\d\W{1,3})?(?:bad\ request|bad\ gateway|service\ unavailable|too\ many\ requests|rate\ limit\ ex)
        | (?!no\ |none\ |nothing\ |\d)(?:[\w'-]+\ ){1,4}(?:timed\ out|failed|unreachable|reset\ by\ peer)
            (?:\ (?:after|due\ to|while)\ [^\n.]{1,100})?[.!]?\Z
        | (?:card|payment|transaction)\ declined | insufficient\ (?:funds|permissions?|privileges?)\b
        | (?-i:[a-z][\w.-]{0,30}):\ (?:\(\d{1,2}\)\ [a-z]|cannot\ [a-z]+\ ['\u2018])
        | response\ \[[45]\d\d
        | [45]\d\d\W{1,3}(?:not\ found|unauthorized|forbidden|internal|gateway|conflict|unprocessable|client|server)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_PRINTED_MESSAGE = re.compile(r"""(?:ToolMessage\()?content=['"]""")
_PRINTED_MCP_ERROR = re.compile(r"(?:CallToolResult\(|meta=).*\bis_?[eE]rror=True\b[^\]]{0,100}\Z", re.DOTALL)
_PRINTED_MODEL = re.compile(r"(?:\w+\()?\w+=")
_PRINTED_FIELD = re.compile(r"\b(\w+)=('[^']*'|[^\s,)]+)")
_PAGE_TITLE = re.compile(r"<(?:!doctype|html).{0,500}?<title>\s*(?=[45]\d\d\b)", re.IGNORECASE | re.DOTALL)
_XML_ERROR = re.compile(
    r"""(?:<\?xml[^<>]{0,200}>\s*+)?(?:<(?:[\w-]+:)?(?:envelope|header|body)\b[^<>]{0,1000}>\s*+){0,3}
    <(?:[\w-]+:)?(?:error|fault|exception)(?:response|result)?[\s>]""",
    re.IGNORECASE | re.VERBOSE,
)
_ERROR_FIELD = re.compile(
    r"(?:is|has|had|was)?(?:err|errors?|exception|failed|failure|fault)"
    r"(?:code|no|msg|message|text|string|description|type|reason|details?|occurred)?"
)
_NO_ERROR_VALUE = re.compile(r"0+|none|null|nil|false|no|no.?errors?|ok|success|n/a|[~-]|\[\]|\{\}")
_EXIT_CODES = {"exitcode", "returncode"}
_SUCCESS_FIELD = re.compile(r"(?:is|was|has)?(?:ok|success(?:ful)?|succeeded)")
_STATUSES = {"status", "statuscode", "httpstatus", "state", "outcome", "type"}
_FAILURE = re.compile(
    r"(?!no_)(?:[\w-]+[_-])?(?:error|denied)|error-\w+|fail(?:ed|ure)?|exception|timed?_?out|declined|[45]\d\d"
)
_ERROR_CODE = re.compile(
    r"(?<!no_)error|exception|fail|denied|declined|invalid|not.?found|unauth|forbidden|exceeded|exhausted|unavailable"
    r"|timeout|conflict|already.?exists|internal|aborted|unimplemented|rate.?limit|bad.?request|^[45]\d\d$",
    re.IGNORECASE,
)
ENVELOPES = {"data", "kwargs", "output", "result", "response", "content", "text", "value", "body", "detail"}
MAX_DEPTH = 6
_MAX_LITERAL = 10_000


def shows_error(result: object, depth: int = 0) -> bool:
    """Look for an error in a text's opening words, in fields such as `status`, and inside wrappers such as `data`."""
    if depth > MAX_DEPTH:
        return False
    if isinstance(result, dict):
        # Read `code` as a status only beside a `message`: alone, 415 may be an area code.
        if "message" in result and _ERROR_CODE.search(str(result.get("code"))):
            return True
        if isinstance(faults := result.get("detail"), list) and any(map(_is_validation_fault, faults)):
            return True
        if result.keys() == {"message"}:
            return shows_error(result["message"], depth + 1)
        return any(_field_shows_error(str(key), value, depth) for key, value in result.items())
    if isinstance(result, list):
        # Unwrap only a one-item list. A longer list is data, such as log lines.
        return len(result) == 1 and shows_error(result[0], depth + 1)
    if not isinstance(result, str):
        return False
    text = result.strip()
    if text.startswith("\x1b"):
        text = fold_lookalikes(text).strip()
    if (value := parse_json_or_repr(text)) is not None:
        return shows_error(value, depth + 1)
    if printed := _PRINTED_MESSAGE.match(text):
        return "status='error'" in text or shows_error(text[printed.end() :], depth + 1)
    if _PRINTED_MODEL.match(text) and any(_field_shows_error(*field, depth) for field in _printed_fields(text)):
        return True
    if page := _PAGE_TITLE.match(text):
        return shows_error(text[page.end() :], depth + 1)
    if text.startswith("❌") or _PRINTED_MCP_ERROR.match(text) or _XML_ERROR.match(text):
        return True
    return bool(_ERROR_OPENING.match(text)) and not counts_no_errors(text)


def counts_no_errors(text: str) -> bool:
    """Whether a text opens like `Errors: 0` or `Error rate is 1%`, which report no error."""
    return bool(_NO_ERROR.match(text))


def _printed_fields(text: str) -> list[tuple[str, str]]:
    """List the fields of a printed object, such as `Refund(success=False, error='declined')`."""
    return [(name, value.strip("'").lower()) for name, value in _PRINTED_FIELD.findall(text[:_MAX_LITERAL])]


def _is_validation_fault(value: object) -> bool:
    return isinstance(value, dict) and value.keys() >= {"loc", "msg"}


def _field_shows_error(key: str, value: object, depth: int) -> bool:
    name = key.lower().replace("_", "").replace("-", "").replace(" ", "")
    if name == "error" and isinstance(value, dict) and value.get("code") == 0:
        return False
    if _ERROR_FIELD.fullmatch(name) or name in _EXIT_CODES:
        return bool(value) and not _NO_ERROR_VALUE.fullmatch(str(value).lower())
    if _SUCCESS_FIELD.fullmatch(name):
        return value is False or (isinstance(value, str) and value.lower() in ("false", "no"))
    if name in _STATUSES and isinstance(value, int | str):
        return bool(_FAILURE.fullmatch(str(value).lower()))
    if name.endswith("errors") and isinstance(value, list):
        return bool(value)
    # GraphQL puts `userErrors` under the mutation's name.
    if isinstance(value, dict) and any(value[inner] for inner in value if str(inner).endswith("serErrors")):
        return True
    return name in ENVELOPES and shows_error(value, depth + 1)


def parse_json_or_repr(text: str) -> object:
    if text.startswith(("{", "[")):
        with suppress(ValueError):
            return parse_json(text)
    if text.startswith(("{'", "[{'")) and len(text) < _MAX_LITERAL:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(text)
    return None
