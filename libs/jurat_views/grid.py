"""Lays out a page of an execution's slots (planned runs): a row per scenario, a column per agent."""

from dataclasses import dataclass, field
from itertools import groupby, islice
from operator import itemgetter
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
    before: int | None = Field(None, ge=1, lt=MAX_SLOTS, description="Give the page that ends before this slot.")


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
    previous_before: int | None
    """The `before` of the previous page."""


async def grid(queries: Queries, execution: Execution, query: GridQuery) -> Grid:
    sequence, exact = await queries.one(
        f"execution '{execution.id}'", "grid_of", execution=execution.id, scenario=query.scenario
    )
    agent, _, version = (query.agent or "").partition("@")
    verdict, fault = _FILTERS.get(query.verdict or "", (None, None))
    found = await queries.rows(
        "grid",
        sequence=sequence,
        **_range(execution, query),
        scenario=query.scenario,
        exact=exact,
        tag=query.tag,
        agent=agent or None,
        version=int(version) if version else None,
        verdict=verdict,
        is_fault=fault,
        faults=AGENT_FAULTS,
        limit=SLOTS + 1,
    )
    shown = sorted(_whole_scenarios(found), key=itemgetter("position"))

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
    has_more = len(found) > len(shown)
    if query.before:
        return Grid(rows, query.before, shown[0]["position"] % MAX_SLOTS if has_more else None)
    return Grid(rows, found[len(shown)]["position"] % MAX_SLOTS if has_more else None, query.cursor or None)


def _range(execution: Execution, query: GridQuery) -> dict[str, object]:
    """Say which slots to read. Those that have no row yet are computed, so ask for little more than a page of them."""
    scenarios = SCENARIOS + 2
    if not query.before:
        slots = {"first": query.cursor, "first_unwritten": query.cursor, "last": MAX_SLOTS - 1}
        return {**slots, "backwards": False, "scenarios": scenarios}
    width = execution.repetitions * len(execution.agents)
    first_unwritten = 0 if query.scenario or query.tag else max(0, query.before - scenarios * width)
    slots = {"first": 0, "first_unwritten": first_unwritten, "last": query.before - 1}
    return {**slots, "backwards": True, "scenarios": None}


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
