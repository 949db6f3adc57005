"""Converts between rows and models."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from asyncpg import Record

from jurat_domain.limits import MAX_SLOTS
from jurat_domain.plan import run_id
from jurat_domain.run import Run
from jurat_domain.stored import read_stored

T = TypeVar("T")


def document(kind: type[T], row: Record) -> T:
    return read_stored(kind, row["document"])


def position_of(execution_sequence: int, place: int) -> int:
    return execution_sequence * MAX_SLOTS + place


def run_of(row: Record) -> Run:
    if row["document"]:
        return document(Run, row)
    columns = ("execution", "experiment", "scenario", "agent", "agent_version", "repetition", "status", "verdict")
    return Run(
        run_id=run_id(row["execution"], row["position"] % MAX_SLOTS),
        tags=row["tags"],
        reason="cancelled" if row["verdict"] else None,
        **{column: row[column] for column in columns},
    )


def tags_column(scenario_tags: Sequence[Sequence[str]]) -> list[str] | None:
    """Join each scenario's tags for `plans.tags`, since Postgres has no arrays of uneven arrays."""
    return ["\n".join(tags) for tags in scenario_tags] if any(scenario_tags) else None


def tags_of(plan: Record) -> list[list[str]]:
    return [joined.split("\n") if joined else [] for joined in plan["tags"] or ()]


def columns_of(rows: Iterable[Sequence[object]], names: str) -> dict[str, Sequence[object]]:
    """Turn rows into named columns, for a statement that unnests them."""
    return dict(zip(names.split(), zip(*rows, strict=True), strict=True))
