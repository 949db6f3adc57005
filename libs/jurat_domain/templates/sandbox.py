"""Sets up Jinja so that a template can neither run code, nor take long, nor fill the memory."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import cache
from typing import Any

from jinja2 import StrictUndefined, TemplateRuntimeError, TemplateSyntaxError, Undefined, nodes
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from jurat_domain.authoring.ids import slug
from jurat_domain.limits import MAX_TEXT
from jurat_domain.templates.variables import as_operand
from jurat_domain.text import parse_json, shorten

MAX_LOOP_STEPS = 10_000

_KEPT_FILTERS = (
    "abs capitalize count d default first last length list lower max min reverse round sort title trim unique upper"
)
_METHODS = {"split", "strip", "lower", "upper", "title", "startswith", "endswith", "items", "keys", "values", "get"}
_STATEMENTS = (nodes.Output, nodes.If, nodes.For)

loop_steps: ContextVar[int] = ContextVar("loop_steps", default=0)


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(("+", "*", "**", "%"))

    def is_safe_callable(self, function: Any) -> bool:
        return isinstance(function, Undefined) or getattr(function, "__name__", None) in _METHODS

    def getattr(self, value: Any, name: str) -> Any:
        """Prefer a mapping's key to its method, so that `order.items` is the data."""
        return value[name] if isinstance(value, dict) and name in value else super().getattr(value, name)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        for operand in (left, right):
            if not isinstance(operand, int | float):
                advice = "convert it with `| float`, or join texts with ~"
                raise TemplateRuntimeError(
                    f"{operator} takes numbers, and '{shorten(printed(operand), 40)}' is not one: {advice}"
                )
        return float(left) ** right if operator == "**" else super().call_binop(context, operator, left, right)


def printed(value: Any) -> str:
    """Write a value as text: numbers as they were typed, nothing for null, and the rest as JSON."""
    if isinstance(value, str | Undefined) or type(value) not in (bool, list, dict, tuple, type(None)):
        if callable(value) and not isinstance(value, Undefined):
            raise TemplateRuntimeError("a method needs () after it")
        return printed(list(value)) if isinstance(value, Iterator) else str(value)
    return "" if value is None else _to_json(value)


def _to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _require_short(length: int) -> None:
    if length > MAX_TEXT:
        raise TemplateRuntimeError(f"the text would be longer than the limit of {MAX_TEXT:,} characters")


def _join(items: Iterable[Any], separator: str = "") -> str:
    texts = list(map(printed, items))
    _require_short(sum(len(text) + len(separator) for text in texts))
    return separator.join(texts)


def _replace(value: Any, old: str, new: str) -> str:
    text = printed(value)
    _require_short(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


def _split(value: Any, separator: str = ",") -> list[str]:
    return [part.strip() for part in printed(value).split(separator) if part.strip()]


def _float(value: Any) -> float:
    """Convert a number. Jinja's own filter gives 0 for what it cannot read."""
    text = printed(value).strip()
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", text, re.ASCII):
        raise TemplateRuntimeError(f"'{shorten(text, 40)}' is not a number such as 1234.5")
    return float(text)


def _int(value: Any) -> int:
    if not _float(value).is_integer():
        raise TemplateRuntimeError(f"'{value}' is not a whole number")
    return int(printed(value)) if printed(value).strip().isdecimal() else int(_float(value))


def _bool(value: Any) -> bool:
    text = printed(value).strip().lower()
    if text not in ("true", "yes", "1", "false", "no", "0", ""):
        raise TemplateRuntimeError(f"'{shorten(text, 40)}' is not true, false, yes, no, 1 or 0")
    return text in ("true", "yes", "1")


def _from_json(value: Any) -> Any:
    try:
        return as_operand(parse_json(printed(value)))
    except ValueError as error:
        raise TemplateRuntimeError(f"'{shorten(printed(value), 40)}' is not JSON: {error}") from None


def _counted(items: Iterable[Any]) -> Iterator[Any]:
    if isinstance(items, str):
        raise TemplateRuntimeError("`for` needs a list: make one from a text with `| split` or `| fromjson`")
    for item in items:
        loop_steps.set(loop_steps.get() + 1)
        if loop_steps.get() > MAX_LOOP_STEPS:
            raise TemplateRuntimeError(f"its loops take more than the limit of {MAX_LOOP_STEPS:,} steps")
        yield item


def _required(value: Any, name: str) -> Any:
    if not printed(value).strip():
        raise TemplateRuntimeError(f"'{name}' is empty, so this would test less than it seems to")
    return value


_OWN_FILTERS: dict[str, Callable[..., Any]] = {
    "bool": _bool,
    "float": _float,
    "fromjson": _from_json,
    "int": _int,
    "join": _join,
    "replace": _replace,
    "slug": lambda value: slug(printed(value), 100),
    "split": _split,
    "string": printed,
    "tojson": _to_json,
    "_counted": _counted,
    "_required": _required,
}


@cache
def environment(in_pattern: bool) -> ImmutableSandboxedEnvironment:
    """Make the environment. In a regular expression, a value is escaped so that it matches only itself."""
    finalize = (lambda value: re.escape(printed(value))) if in_pattern else printed
    sandbox = _Sandbox(
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        finalize=finalize,
        optimized=False,
        # Jinja's comments would silently swallow text such as `{#1}`.
        comment_start_string="\0{#",
        comment_end_string="#}\0",
    )
    sandbox.globals.clear()
    sandbox.filters = {name: sandbox.filters[name] for name in _KEPT_FILTERS.split()} | _OWN_FILTERS
    return sandbox


def confine(tree: nodes.Template) -> None:
    """Refuse statements other than `if` and `for`, and make loops count their steps."""
    for statement in tree.find_all(nodes.Stmt):
        if not isinstance(statement, _STATEMENTS) or getattr(statement, "recursive", False):
            raise TemplateSyntaxError("only `if`, `for` and `raw` may stand in {% %}", statement.lineno)
        if isinstance(statement, nodes.For):
            statement.iter = nodes.Filter(statement.iter, "_counted", [], [], None, None, lineno=statement.lineno)


def require_values(tree: nodes.Template) -> None:
    """Make a variable that comes out empty an error, unless the template gives it a `default`."""
    for output in tree.find_all(nodes.Output):
        for position, node in enumerate(output.nodes):
            name = node if isinstance(node, nodes.Name) else node.find(nodes.Name)
            while isinstance(node, nodes.Filter) and node.name not in ("default", "d") and node.node:
                node = node.node
            if name and isinstance(node, nodes.Name | nodes.Getattr | nodes.Getitem):
                arguments = [nodes.Const(name.name)]
                output.nodes[position] = nodes.Filter(
                    output.nodes[position], "_required", arguments, [], None, None, lineno=1
                )
