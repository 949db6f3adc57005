"""Makes an experiment's scenarios from its tables, variables and shared evaluations."""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import Any

from pydantic import BaseModel, ValidationError

from jurat_domain.authoring.ids import slug
from jurat_domain.limits import MAX_BYTES, MAX_SCENARIOS
from jurat_domain.refusals import Fault, Refusal, TooLarge, faults_under, refusing_invalid
from jurat_domain.scenario import Scenario
from jurat_domain.templates.fields import FORBIDDING, Fields, Fill, variable_in
from jurat_domain.templates.inputs import Inputs, Rows, Table, file_named
from jurat_domain.templates.variables import Unfilled, Variables, find, loose
from jurat_domain.templates.written import Template
from jurat_domain.text import as_text


def is_template(entry: object) -> bool:
    return isinstance(entry, dict) and ("from" in entry or "vars" in entry)


def with_scenarios_made(experiment: dict[str, Any], inputs: Inputs) -> dict[str, Any]:
    """Return the experiment without `from`, `vars` and `evaluations`. A wrong shape is left to validation."""
    entries, shared = experiment.get("scenarios"), experiment.get("evaluations") or []
    made = {key: value for key, value in experiment.items() if key != "evaluations"}
    if not isinstance(shared, list):
        raise Refusal.at(["evaluations"], "should be a list")
    if not isinstance(entries, list):
        return made
    maker = _Maker(inputs, shared, has_templates=any(map(is_template, entries)))
    for position, entry in enumerate(entries):
        maker.add(position, entry)
    for field in ("context", "workspace") if maker.templates else ():
        if name := variable_in(str(made.get(field)), maker.variables):
            raise Refusal.at(
                [field], f"is the same for all scenarios, so '{name}' cannot fill it: use it in a scenario"
            )
    made["scenarios"] = maker.scenarios
    if maker.templates:
        made["templates"] = maker.templates
    if maker.shared_fields.has_templates:
        made["evaluations_template"] = Template.of(shared)
    return made


class _Maker:
    def __init__(self, inputs: Inputs, shared: list[Any], has_templates: bool) -> None:
        self._inputs = inputs
        self._plain = Fields(inputs, fills_templates=False)
        self._validates = has_templates or bool(shared)
        self.shared_fields = Fields(inputs, fills_templates=has_templates)
        marked = [_as_mapping(each) | {"shared": True} if _as_mapping(each) else each for each in shared]
        with faults_under("evaluations"):
            self._shared = self.shared_fields.prepare(marked)
        self.variables: dict[str, Any] = {}
        """Those of each template's first row."""
        self.scenarios: list[Any] = []
        self.templates: list[Template] = []
        self._places: dict[str, str] = {}
        self._characters = 0

    def add(self, position: int, entry: Any) -> None:
        if is_template(entry):
            self._add_template(position, entry)
        elif self._validates and _as_mapping(entry):
            with faults_under("scenarios", position):
                fill = self._plain.prepare(_as_mapping(entry))
            self._add_scenario(position, "", fill, {}, None)
        elif isinstance(entry, dict) and _names_files(entry):
            with faults_under("scenarios", position):
                self.scenarios.append(self._plain.prepare(entry)({}))
        else:
            self.scenarios.append(entry)

    def _add_template(self, position: int, entry: dict[str, Any]) -> None:
        fields, given = Fields(self._inputs), entry.get("vars") or {}
        with faults_under("scenarios", position):
            if not isinstance(given, dict):
                raise Refusal.at(["vars"], "should be a mapping of names to values")
            files = fields.prepare({name: value for name, value in given.items() if file_named(value)}, ("vars",))
            fill = fields.prepare({key: value for key, value in entry.items() if key not in ("from", "vars")})
            used = fields.names | self.shared_fields.names
            with faults_under("from"):
                table = _table_of(entry["from"]) if "from" in entry else None
                rows: Rows = self._inputs.rows(table, used or {"id"}) if table else [("", {})]
        self.templates.append(Template.of(entry, table.file if table else None))
        self.variables |= given | rows[0][1]
        for place, row in rows:
            where = f"{table.file} {place}" if table else ""
            with _in_row(position, where):
                variables = _with_defaults(row, given | files(_with_defaults(row, given)))
            self._add_scenario(position, where, fill, variables, len(self.templates) - 1)

    def _add_scenario(self, position: int, where: str, fill: Fill, variables: Variables, template: int | None) -> None:
        with _in_row(position, where):
            fields, shared = dict(fill(variables)), self._shared(variables)
        if template is not None and isinstance(fields.get("evaluations"), list):
            fields["evaluations"] = _one_for_each_item(fields["evaluations"])
        evaluations = fields.get("evaluations") or []
        if shared and isinstance(evaluations, list):
            fields["evaluations"] = [*evaluations, *(shared if template is None else _one_for_each_item(shared))]
        if template is not None:
            _complete(fields, variables, has_table=bool(where))
            fields["template"] = template
        try:
            scenario = Scenario.model_validate(fields)
        except ValidationError as error:
            faults = Refusal.of(error.errors()).faults
            raise Refusal(*(_placed(fault, position, where, len(evaluations)) for fault in faults)) from None
        self._keep(scenario, position, where)

    def _keep(self, scenario: Scenario, position: int, where: str) -> None:
        place = where or _place(position)
        if first := self._places.get(scenario.id):
            advice = ': give each its own, as in id: "{{ id }}"' if where else ""
            raise Refusal.at(
                ["scenarios", position, "id"], f"{first} and {place} both have the id '{scenario.id}'{advice}"
            )
        self._places[scenario.id] = place
        self.scenarios.append(scenario)
        self._characters += len(Scenario.__pydantic_serializer__.to_json(scenario, exclude_none=True))
        if len(self.scenarios) > MAX_SCENARIOS or self._characters > 2 * MAX_BYTES:
            limits = f"{MAX_SCENARIOS:,} scenarios or {2 * MAX_BYTES // 1_000_000} MB"
            raise TooLarge.at(["scenarios", position], f"at {place}, the experiment passes the limit of {limits}")


@contextmanager
def _in_row(position: int, where: str) -> Iterator[None]:
    try:
        yield
    except Unfilled as error:
        is_shared = isinstance(error.path[0], int)
        raise Refusal(_fault(error.path, str(error), is_shared, position, where)) from None


def _one_for_each_item(evaluations: list[Any]) -> list[Any]:
    """Repeat each check that forbids a list, for each of its items."""
    repeated = []
    for evaluation in evaluations:
        check = _as_mapping(_as_mapping(evaluation).get("check"))
        if name := next((name for name in FORBIDDING if isinstance(check.get(name), list)), None):
            for number, item in enumerate(check[name], 1):
                repeated.append(evaluation | {"id": f"{evaluation.get('id')}-{number}", "check": check | {name: item}})
        else:
            repeated.append(evaluation)
    return repeated


def _complete(fields: dict[str, Any], variables: Variables, has_table: bool) -> None:
    """Give a filled scenario its id and variables, and tidy its lists."""
    for name in fields.keys() & {"tags", "turns"}:
        fields[name] = _without_blanks(fields[name])
    if fields.get("name") == "":
        del fields["name"]
    if has_table and "id" not in fields:
        column = find("id", variables)
        fields["id"] = variables[column] if column else _id_from(fields)
    checks = (each.get("check") for each in fields.get("evaluations") or () if isinstance(each, dict))
    if any(isinstance(check, dict) and ("python" in check or "program" in check) for check in checks):
        fields["filled_with"] = variables


def _without_blanks(value: Any) -> list[Any]:
    """Flatten a list whose items may have been filled with lists, and drop what came out empty."""
    if isinstance(value, list):
        return [item for each in value for item in _without_blanks(each)]
    return [] if value is None or (isinstance(value, str) and not value.strip()) else [value]


def _id_from(fields: dict[str, Any]) -> str:
    """Derive an id from what the agent is asked. A row number would change with each row inserted above."""
    asked = as_text([fields.get(name) for name in ("prompt", "turns", "user", "workspace")])
    words = slug(as_text(fields.get("prompt") or ""), 40) or "case"
    return f"{words}-{sha256(asked.encode(errors='replace')).hexdigest()[:8]}"


def _with_defaults(row: Variables, given: Variables) -> Variables:
    """Use `vars` where the row has no such column, or an empty cell."""
    if not given:
        return row
    has_value = {loose(name) for name, cell in row.items() if cell not in ("", None)}
    defaults = {find(name, row) or name: value for name, value in given.items() if loose(name) not in has_value}
    return {**row, **defaults}


def _table_of(written: Any) -> Table:
    with refusing_invalid():
        return Table.model_validate({"file": written} if isinstance(written, str) else written)


def _as_mapping(entry: Any) -> dict[str, Any]:
    if isinstance(entry, BaseModel):
        return dict(vars(entry))
    return entry if isinstance(entry, dict) else {}


def _names_files(entry: dict[str, Any]) -> bool:
    """Look only where a file may be named, since most large projects name none."""
    texts = [entry.get("prompt"), entry.get("expectation"), _as_mapping(entry.get("user")).get("goal")]
    for name in ("turns", "evaluations"):
        if isinstance(items := entry.get(name), list):
            texts += items if name == "turns" else (_as_mapping(each).get("judging_instructions") for each in items)
    return any(isinstance(text, dict) for text in texts)


def _place(position: int) -> str:
    return f"scenarios[{position}]"


def _fault(path: list[str | int], cause: str, is_shared: bool, position: int, where: str) -> Fault:
    """Place a fault where its field was written, and name the row or scenario that it was filled for."""
    if is_shared:
        return Fault(path=["evaluations", *path], cause=f"{where or _place(position)}: {cause}")
    return Fault(path=["scenarios", position, *path], cause=f"{where}: {cause}" if where else cause)


def _placed(fault: Fault, position: int, where: str, own_evaluations: int) -> Fault:
    match fault.path:
        case ["evaluations", int(index), *rest] if index >= own_evaluations:
            return _fault([index - own_evaluations, *rest], fault.cause, True, position, where)
    return _fault(fault.path, fault.cause, False, position, where)
