"""Test cases from tables and from other tools' files, read without a model."""

from jurat_domain.cases import Cases
from jurat_domain.refusals import Refusal


def read_cases(name: str, content: bytes) -> Cases | None:
    """None for prose. A file that should hold cases and cannot be read is refused."""
    if name.lower().endswith((".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".yaml", ".yml")):
        raise Refusal(f"{name}: tables cannot be read yet")
    return None
