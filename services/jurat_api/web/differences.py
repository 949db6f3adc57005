"""A changed field of an agent, line by line."""

import json
from difflib import unified_diff

from jurat_domain.agent_changes import FieldChange


def changed_lines(change: FieldChange) -> list[str]:
    """Each begins with "-", "+" or a space."""
    values = (change.base, change.new)
    before, after = (v.split("\n") if isinstance(v, str) else [json.dumps(v, ensure_ascii=False)] for v in values)
    return [" …" if line.startswith("@@") else line for line in list(unified_diff(before, after, n=1))[3:]]
