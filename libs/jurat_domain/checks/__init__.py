"""Exact checks, which need no model. To add one, list it in CHECKS under the name of its first field."""

from typing import TYPE_CHECKING, Annotated, Union

from pydantic import Discriminator, Tag

from jurat_domain.checks.base import CheckBase
from jurat_domain.checks.command import CommandSucceeded
from jurat_domain.checks.custom import ProgramCheck, PythonCheck
from jurat_domain.checks.json_path import HasValueAt
from jurat_domain.checks.message import Contains, Equals, Matches, NotContains
from jurat_domain.checks.number import StatesNumber
from jurat_domain.checks.retrieval import Retrieved
from jurat_domain.checks.schema import FitsSchema
from jurat_domain.checks.several import ContainsAll, ContainsAny
from jurat_domain.checks.spending import MaxCost, MaxSeconds, MaxTokens
from jurat_domain.checks.tools import CalledBefore, ToolCalled, ToolNotCalled

CHECKS: dict[str, type[CheckBase]] = {
    "contains": Contains,
    "contains_any": ContainsAny,
    "contains_all": ContainsAll,
    "not_contains": NotContains,
    "equals": Equals,
    "matches": Matches,
    "number": StatesNumber,
    "json_schema": FitsSchema,
    "json_path": HasValueAt,
    "retrieved": Retrieved,
    "tool_called": ToolCalled,
    "tool_not_called": ToolNotCalled,
    "called_before": CalledBefore,
    "command_succeeded": CommandSucceeded,
    "max_seconds": MaxSeconds,
    "max_tokens": MaxTokens,
    "max_cost": MaxCost,
    "python": PythonCheck,
    "program": ProgramCheck,
}


def _tag(check: object) -> str | None:
    fields = vars(check) if isinstance(check, CheckBase) else check
    named = [key for key in fields if key in CHECKS] if isinstance(fields, dict) else []
    return f"<{named[0]}>" if len(named) == 1 else None


if TYPE_CHECKING:
    Check = CheckBase
else:
    Check = Annotated[
        Union[*(Annotated[check, Tag(f"<{key}>")] for key, check in CHECKS.items())],
        Discriminator(
            _tag, custom_error_type="check", custom_error_message=f"needs exactly one of: {', '.join(CHECKS)}"
        ),
    ]
