"""Recognises DeepEval's test cases and dataset entries ("goldens")."""

from collections.abc import Iterable

from jurat_domain.authoring.tables import Role
from jurat_formats.cases.names import is_prompt, plain

_MARKS = {"retrievalcontext", "sourcefile", "additionalmetadata", "userdescription"}


def recognises(keys: Iterable[str]) -> bool:
    names = set(map(plain, keys))
    return bool(names & _MARKS) or {"input", "actualoutput"} <= names or {"scenario", "expectedoutcome"} <= names


def default_roles(keys: Iterable[str]) -> dict[str, Role]:
    # Keep DeepEval's `context` from the agent: it holds facts for the grader, and may give the answer away.
    if any(map(is_prompt, keys)):
        return {"context": "unused"}
    return {"context": "unused", "userdescription": "goal", "scenario": "goal", "turns": "turns"}
