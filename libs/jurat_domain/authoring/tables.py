"""Add a file's test cases to an experiment, leaving its existing scenarios unchanged."""

from typing import Annotated, Literal, cast, get_args

from pydantic import AfterValidator, Field

from jurat_domain.authoring.drafts import Drafted
from jurat_domain.authoring.ids import Ids
from jurat_domain.authoring.repeats import possible_repeats
from jurat_domain.base import Id, Model, ModelName, Name, Text
from jurat_domain.experiment import Experiment, Judge
from jurat_domain.refusals import Refusal
from jurat_domain.scenario import Scenario
from jurat_domain.text import first_few
from jurat_domain.versions import Selector

Role = Literal[
    "prompt",
    "instruction",
    "context",
    "choices",
    "turns",
    "goal",
    "expectation",
    "choice_label",
    "choice_text",
    "choice_from_0",
    "choice_from_1",
    "rubric",
    "contains",
    "not_contains",
    "equals",
    "matches",
    "tool_called",
    "tool_not_called",
    "id",
    "name",
    "tags",
    "unused",
]
CHOICE_READINGS: tuple[Role, ...] = ("choice_label", "choice_text", "choice_from_0", "choice_from_1")
"""The ways a column can name the correct choice: by label, by text, or by index."""


def _column_with_role(text: str) -> str:
    column, _, role = (part.strip() for part in text.rpartition("="))
    if not column or role not in get_args(Role):
        raise ValueError(f"'{text}' should be COLUMN=ROLE, with one of these roles: {', '.join(get_args(Role))}")
    return f"{column}={role}"


class Cases(Model):
    """What was read from a table or from another tool's file."""

    format: str
    scenarios: list[Scenario]
    context: Text | None = Field(None, description="What every case shares, such as a system prompt.")
    columns: dict[str, str] = Field({}, description="The role of each column or variable.")
    files: list[str] = Field([], description="The other files that were read.")
    left_out: list[str] = Field([], description="What the file holds that has no equivalent here.")


class ReadOptions(Model):
    """How to read a file, where Jurat cannot detect it."""

    column: list[Annotated[Name, AfterValidator(_column_with_role)]] = Field(
        [], description="COLUMN=ROLE, such as input_question=prompt or output_answer=expectation."
    )
    encoding: Name | None = Field(None, description="Such as cp1252. By default UTF-8 or UTF-16.")
    skip_assertion: list[Name] = Field(
        [], description="Drop assertions of this type that have no equivalent, or that are code or cost."
    )

    def roles(self) -> dict[str, Role]:
        pairs = (text.rpartition("=") for text in self.column)
        return {column: cast(Role, role) for column, _, role in pairs}


class JoinOptions(Model):
    """How cases are added to an experiment."""

    agent: Selector | None = Field(None, description="Added to the experiment's agents.")
    judge: ModelName | None = Field(None, description="Used if the experiment names no judge.")
    save: bool = Field(True, description="If false, the result is only returned.")


class TableOptions(ReadOptions, JoinOptions):
    name: Name = Field(description="The file's name. Its extension gives the format.")


def with_agent(experiment: Experiment, agent: str | None) -> Experiment:
    if agent is None or agent in experiment.agents:
        return experiment
    return experiment.model_copy(update={"agents": [*experiment.agents, agent]})


def without_code(cases: Cases) -> Cases:
    """Leave out the cases that have custom checks, for a caller who may not add code."""
    with_code = [scenario.id for scenario in cases.scenarios if scenario.custom_checks]
    if not with_code:
        return cases
    note = (
        "Not imported, because only an admin may add checks that run code "
        f"(--skip-assertion javascript or python drops them): {first_few(with_code)}"
    )
    kept = [scenario for scenario in cases.scenarios if not scenario.custom_checks]
    if not kept:
        raise Refusal("has no case that can be imported", note)
    return cases.model_copy(update={"scenarios": kept, "left_out": [note, *cases.left_out]})


def with_cases(known: Experiment | None, experiment_id: Id, cases: Cases, options: JoinOptions) -> Drafted:
    base = known or Experiment.model_construct(id=experiment_id, context=cases.context, scenarios=[])
    own_context = cases.context if cases.context != base.context else None
    offered = [
        s.model_copy(update={"prompt": f"{own_context}\n\n{s.prompt}"}) if own_context and s.prompt else s
        for s in cases.scenarios
    ]
    had = set(map(_content, possible_repeats(base.scenarios, (s.prompt for s in offered))))
    new = [scenario for scenario in offered if not had or _content(scenario) not in had]
    ids = Ids(base.scenario_ids(), reserved=(s.id for s in new))
    renamed = []
    for position, scenario in enumerate(new):
        if (free := ids.take(scenario.id)) != scenario.id:
            renamed.append(f"{scenario.id} as {free}")
            new[position] = scenario.model_copy(update={"id": free})

    notes = [f"Left out or changed: {what}" for what in cases.left_out]
    if with_code := [scenario.id for scenario in new if scenario.custom_checks]:
        notes.insert(
            0, f"This import brings in code, which runs with each run. Read it first, in: {first_few(with_code)}."
        )
    if cases.files:
        notes.append(f"Other files that were read: {first_few(cases.files, 20)}.")
    if repeated := len(cases.scenarios) - len(new):
        notes.append(f"Already in the experiment: {repeated:,} of the file's {len(cases.scenarios):,} cases.")
    if renamed:
        notes.append(f"Added under a new id, because a different scenario has theirs: {first_few(renamed)}.")
    if own_context:
        notes.append("The file's context stands before each of its prompts, so that it changes no other scenario.")
    if options.judge and base.judge and options.judge != base.judge.model:
        notes.append(f"The experiment keeps its judge, {base.judge.model}.")
    judge = base.judge or (Judge(model=options.judge) if options.judge else None)
    result = with_agent(base.replacing(None, new).model_copy(update={"judge": judge}), options.agent)
    added = [scenario.id for scenario in new]
    return Drafted(experiment=result, added=added, format=cases.format, columns=cases.columns, notes=notes)


def _content(scenario: Scenario) -> str:
    """Serialize a scenario without its id, which may be only a row number, and its tags, which change no test."""
    own = scenario.model_copy(update={"evaluations": scenario.own_evaluations})
    return own.model_dump_json(exclude={"id", "tags", "template"}, exclude_defaults=True)
