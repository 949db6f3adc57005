"""Lays out a page of an execution's slots (planned runs): a row per scenario, a column per agent."""

from dataclasses import dataclass, field
from itertools import groupby, islice
from typing import Literal, NamedTuple

from asyncpg import Record
from pydantic import Field

from jurat_domain.base import ID, Id, Model
from jurat_domain.execution import Execution
from jurat_domain.limits import MAX_SLOTS
from jurat_domain.plan import agent_position, run_id
from jurat_domain.run import Run
from jurat_domain.scenario import Tag
from jurat_domain.scoring import AGENT_FAULTS
from jurat_views.queries import Queries
from jurat_views.rows import run_of

SCENARIOS = 50
SLOTS = 500
_MAX_EXAMPLES = 100

_FILTERS = {"pass": ("pass", None), "fail": ("fail", None), "fault": ("none", True), "unjudged": ("none", False)}


class GridQuery(Model):
    verdict: Literal["pass", "fail", "fault", "unjudged"] | None = None
    agent: str | None = Field(None, pattern=f"^{ID}(@[0-9]{{1,9}})?$")
    scenario: Id | None = Field(None, description="Its id, or how it begins: imported ids end in a dash and a hash.")
    tag: Tag | None = None
    cursor: int = Field(0, ge=0, lt=MAX_SLOTS, description="The first slot.")


class Mark(NamedTuple):
    run_id: str
    repetition: int
    state: str


@dataclass
class Cell:
    marks: list[Mark] = field(default_factory=list)
    example: Run | None = None
    """The first run that did not pass."""


class Grid(NamedTuple):
    rows: dict[str, dict[int, Cell]]
    """By scenario id, then by the agent's index in `execution.agents`."""
    next_cursor: int | None


async def grid(queries: Queries, execution: Execution, query: GridQuery) -> Grid:
    sequence, exact = await queries.one(
        f"execution '{execution.id}'", "grid_of", execution=execution.id, scenario=query.scenario
    )
    agent, _, version = (query.agent or "").partition("@")
    verdict, fault = _FILTERS.get(query.verdict or "", (None, None))
    found = await queries.rows(
        "grid",
        sequence=sequence,
        cursor=query.cursor,
        scenario=query.scenario,
        exact=exact,
        tag=query.tag,
        agent=agent or None,
        version=int(version) if version else None,
        verdict=verdict,
        is_fault=fault,
        faults=AGENT_FAULTS,
        scenarios=SCENARIOS + 2,
        limit=SLOTS + 1,
    )
    shown = _whole_scenarios(found)

    rows: dict[str, dict[int, Cell]] = {}
    examples: dict[int, Cell] = {}
    for row in shown:
        slot = row["position"] % MAX_SLOTS
        place = agent_position(slot, execution.repetitions, len(execution.agents))
        cell = rows.setdefault(row["scenario"], {}).setdefault(place, Cell())
        has_example = cell is next(reversed(examples.values()), None)
        if row["verdict"] in ("fail", "none") and not has_example:
            examples[row["position"]] = cell
        cell.marks.append(Mark(run_id(execution.id, slot), row["repetition"], _state(row)))
    for row in await queries.rows("load_runs", positions=list(examples)[:_MAX_EXAMPLES]):
        examples[row["position"]].example = run_of(row)
    return Grid(rows, found[len(shown)]["position"] % MAX_SLOTS if len(found) > len(shown) else None)


def _whole_scenarios(found: list[Record]) -> list[Record]:
    """Trim the rows to one page, without splitting a scenario unless that scenario alone overfills the page."""
    scenarios = [list(slots) for _, slots in groupby(found, lambda row: row["scenario"])]
    if len(found) > SLOTS and len(scenarios) > 1:
        scenarios.pop()
    return [row for slots in islice(scenarios, SCENARIOS) for row in slots][:SLOTS]


def _state(row: Record) -> str:
    if row["verdict"] == "none":
        return "fault" if row["status"] in AGENT_FAULTS else "unjudged"
    if row["verdict"]:
        return str(row["verdict"])
    return "waiting" if row["status"] in ("pending", "queued") else "running"
