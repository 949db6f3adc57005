"""Converts messages that Python printed, such as `[{'role': …}]` and `[AIMessage(content=…)]`, to JSON."""

import ast
import json
import re
from collections.abc import Callable

_PRINTED_KEY = re.compile("'(?:role|type|tool_calls|messages|output|answer)': ")
# The first alternative skips double-quoted strings, so that literals inside JSON strings are left alone.
# The second matches up to three `[` or `(`, then `{'` or `ClassName(field=`.
_OPENING = re.compile(r""""(?:[^"\\\n]++|\\.)*+"|(?P<value>(?:[\[(]\s{0,4}){0,3}(?:\{'|\b[A-Z]\w{0,80}\(\w{1,40}=))""")
_TOKEN = re.compile(r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|[\[\](){}]""")
_MAX_LENGTH = 2_000_000


def with_literals_as_json(text: str, is_wanted: Callable[[object], bool]) -> str:
    """Rewrite as JSON each Python literal that `is_wanted` accepts. No code is run."""
    if "Message(" not in text and not _PRINTED_KEY.search(text):
        return text
    pieces, copied_up_to, at = [], 0, 0
    while opening := _OPENING.search(text, at):
        start, at = opening.span()
        if not opening["value"]:
            continue
        at = _end_of(text, start)
        try:
            value = _value(ast.parse(text[start:at], mode="eval").body) if at - start < _MAX_LENGTH else None
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
        if is_wanted(value):
            pieces += [text[copied_up_to:start], json.dumps(value)]
            copied_up_to = at
    return "".join([*pieces, text[copied_up_to:]])


def _end_of(text: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token[0] in "[({":
            depth += 1
        elif token[0] in "])}":
            depth -= 1
            if not depth:
                return token.end()
    return len(text)


def _value(node: ast.expr) -> object:
    match node:
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            return [_value(item) for item in items]
        case ast.Dict(keys=keys, values=values):
            return {str(_value(key)) if key else "": _value(value) for key, value in zip(keys, values, strict=True)}
        case ast.Call(func=ast.Name(id=name), args=[], keywords=keywords):
            fields = {str(keyword.arg): _value(keyword.value) for keyword in keywords}
            return {"type": name, **fields} if name.endswith(("Message", "MessageChunk")) else fields
        case ast.Constant(value=str() | int() | float() | None as value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
    return ast.unparse(node)
