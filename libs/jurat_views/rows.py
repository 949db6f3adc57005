"""Between rows and the objects that users read."""

from asyncpg import Record

from jurat_domain.limits import MAX_SLOTS
from jurat_domain.plan import run_id
from jurat_domain.run import Run


def position_of(execution_sequence: int, place: int) -> int:
    return execution_sequence * MAX_SLOTS + place


def run_of(row: Record) -> Run:
    if row["document"]:
        return Run.model_validate_json(row["document"])
    columns = ("execution", "experiment", "scenario", "agent", "agent_version", "repetition", "status", "verdict")
    return Run(
        run_id=run_id(row["execution"], row["position"] % MAX_SLOTS),
        reason="cancelled" if row["verdict"] else None,
        **{column: row[column] for column in columns},
    )
