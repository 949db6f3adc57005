"""Fills one template."""

from functools import lru_cache
from typing import Any

from jinja2 import TemplateError, TemplateSyntaxError, Undefined, UndefinedError, meta, nodes

from jurat_domain.limits import MAX_TEXT
from jurat_domain.refusals import suggestion
from jurat_domain.templates.sandbox import confine, environment, loop_steps, printed, require_values
from jurat_domain.templates.variables import FORMULA_ERRORS, Unfilled, Variables, as_operand, as_written, find
from jurat_domain.text import first_few, shorten

_RESULT = "result"


class TextTemplate:
    """A text with `{{ }}` or `{% %}`. If it is one `{{ }}` and nothing else, it gives the value, such as a list."""

    def __init__(self, source: str, in_pattern: bool, needs_values: bool) -> None:
        self._jinja = environment(in_pattern)
        try:
            tree = self._jinja.parse(source)
            confine(tree)
            if needs_values and not _only_expression(tree):
                require_values(tree)
            tree.set_environment(self._jinja)
            self.names = sorted(meta.find_undeclared_variables(tree))
            self._expression = _only_expression(tree)
            if self._expression:
                tree = nodes.Template(
                    [nodes.Assign(nodes.Name(_RESULT, "store"), self._expression, lineno=1)], lineno=1
                )
            # A lone variable is the usual template, and needs no compiling.
            self._template = None if isinstance(self._expression, nodes.Name) else self._jinja.from_string(tree)
        except (TemplateSyntaxError, RecursionError, SyntaxError) as error:
            cause = str(getattr(error, "message", "it is nested too deeply")).rstrip(".")
            raise Unfilled(f"is not a valid template: {cause}. For braces as text, write {{{{ '{{{{' }}}}") from None

    def fill(self, variables: Variables) -> Any:
        keys = {name: find(name, variables) for name in self.names}
        values = {name: variables[key] for name, key in keys.items() if key is not None}
        for name, value in values.items():
            if isinstance(value, str) and value in FORMULA_ERRORS:
                raise Unfilled(f"'{name}' has a formula that failed or was never calculated: {value}")
        try:
            return self._render(values)
        except UndefinedError as error:
            unknown = [name for name in self.names if name not in values and f"'{name}'" in str(error)]
            raise Unfilled(_no_variable(unknown[0], variables) if unknown else str(error)) from None
        except (TemplateError, ArithmeticError, TypeError, ValueError, LookupError, AttributeError) as error:
            raise Unfilled(f"cannot be filled: {shorten(str(error), 300)}") from None

    def _render(self, values: dict[str, Any]) -> Any:
        if self._template is None:
            [name] = self.names
            return _as_value(values[name] if values else self._jinja.undefined(name=name))
        operands = {name: as_operand(value) for name, value in values.items()}
        if self._expression:
            return _as_value(getattr(self._template.make_module(operands, shared=True), _RESULT))
        loop_steps.set(0)
        parts, length = [], 0
        for part in self._template.root_render_func(self._template.new_context(operands, shared=True)):
            parts.append(part)
            length += len(part)
            if length > MAX_TEXT:
                raise Unfilled(f"is longer than the limit of {MAX_TEXT:,} characters once it is filled")
        return "".join(parts)


compiled = lru_cache(4096)(TextTemplate)


def _only_expression(tree: nodes.Template) -> nodes.Expr | None:
    match tree.body:
        case [nodes.Output(nodes=[expression])] if not isinstance(expression, nodes.TemplateData):
            return expression
    return None


def _as_value(value: Any) -> Any:
    if isinstance(value, Undefined) or value is None or callable(value):
        return printed(value)
    return as_written(value)


def _no_variable(name: str, variables: Variables) -> str:
    known = f"it has {first_few(list(variables), 12)}" if variables else "it has none"
    return f"there is no variable '{name}': {known}{suggestion(name, variables)}"
