"""Converts experiments and scenarios to form fields and back. Only a field whose text changed is written."""

import shlex
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from jurat_api.web.forms import join_tags, split_names, split_tags, validate
from jurat_api.web.merging import Fields, normalize, row, rows
from jurat_api.web.messages import page_words
from jurat_domain.authoring.ids import Ids, slug
from jurat_domain.checks import CHECKS
from jurat_domain.evaluation import Evaluation
from jurat_domain.experiment import Experiment
from jurat_domain.refusals import Fault, Refusal, faults_under, refusing_invalid
from jurat_domain.scenario import EXPECTATION, Scenario
from jurat_domain.text import as_text, parse_json

NEW_ROW = "+"
STORED = "stored"
"""A field of `base` that holds the whole scenario, for the case that someone deletes it while its form is open."""
_SETTINGS = ("name", "context", "repetitions", "passing_rate")
_SCENARIO = ("name", "prompt", "expectation", "floor", "passing_score", "time_limit")
_BUDGET = ("tokens", "cost")
_JUDGE_ONLY = ("about", "floor", "min_confidence")
_EVALUATION = ("name", "weight", *_JUDGE_ONLY)


def settings_fields(experiment: Experiment) -> Fields:
    judge = experiment.judge.model if experiment.judge else ""
    return _to_fields(experiment, _SETTINGS) | {"agents": ", ".join(experiment.agents), "judge": judge}


def with_settings(known: Experiment, fields: Fields) -> Experiment:
    values = _from_fields(known, _SETTINGS, fields) | {"agents": selectors(fields)}
    model = fields.get("judge", "").strip()
    judge = vars(known.judge) if known.judge else {}
    if judge and judge["model"] != model:
        # The form does not show these, and they were chosen for the other model.
        judge = judge | {"parameters": {}, "window": None}
    values["judge"] = judge | {"model": model} if model else None
    values.pop("revision", None)
    return validate(Experiment, values)


def selectors(fields: Fields) -> list[str]:
    return split_names(fields.get("agents", ""))


def scenario_fields(scenario: Scenario) -> Fields:
    fields = _to_fields(scenario, _SCENARIO) | _to_fields(scenario.budget, _BUDGET)
    fields["tags"] = join_tags(scenario.tags)
    fields[STORED] = scenario.model_dump_json(exclude_defaults=True)
    for each in scenario.own_evaluations:
        fields |= {f"{each.id}/{name}": text for name, text in _evaluation_fields(each).items()}
    return fields


def deleted_scenario(fields: Fields) -> Scenario | None:
    """Return the scenario that a form was opened on, with the parts that the form does not show."""
    with refusing_invalid():
        return Scenario.model_validate_json(fields[STORED]) if STORED in fields else None


def scenario_from(
    known: Scenario | None, fields: Fields, taken: Collection[str] = (), shared: Sequence[Evaluation] = ()
) -> Scenario:
    values = _from_fields(known, _SCENARIO, fields)
    if known is None or known.id in taken:
        values["id"] = _free_id(fields.get("name") or fields.get("prompt", ""), "scenario", taken)
    if "tags" in fields:
        values["tags"] = split_tags(fields["tags"])
    if not values.get("expectation"):
        values |= {"min_confidence": None}
    budget = _from_fields(known.budget if known else None, _BUDGET, fields)
    if known is None or known.budget or budget:
        values["budget"] = budget if any(budget.values()) else None
    before = {each.id: each for each in known.evaluations} if known else {}
    values["evaluations"] = []
    for name in rows(fields):
        typed = row(fields, name)
        title = typed.get("name") or typed.get("text", "")
        if typed["remove"] or (name == NEW_ROW and is_blank(typed)):
            continue
        id_ = (
            _free_id(title, "evaluation", [*rows(fields), EXPECTATION, *(each.id for each in shared)])
            if name == NEW_ROW
            else name
        )
        with faults_under("New evaluation" if name == NEW_ROW else f"Evaluation {name}"):
            values["evaluations"].append(_evaluation_from(before.get(name), id_, typed))
    values["evaluations"] += shared
    return validate(Scenario, values)


def is_blank(typed: Fields) -> bool:
    """Whether the row for a new evaluation is as the page showed it."""
    others = [text for name, text in typed.items() if name != "kind"]
    return typed.get("kind", "question") == "question" and not any(text.strip() for text in others)


def _evaluation_fields(evaluation: Evaluation) -> Fields:
    kind, text, options = "question", evaluation.judging_instructions or "", {}
    if evaluation.check:
        options = evaluation.check.model_dump(mode="json", exclude_defaults=True)
        kind = next(name for name in options if name in CHECKS)
        argument = options.pop(kind)
        join = shlex.join if kind == "program" else _as_lines
        text = join(argument) if isinstance(argument, list) else as_text(argument)
    within = options.pop("within", "")
    fields = {"kind": kind, "text": normalize(text), "within": within, "options": as_text(options or "")}
    return _to_fields(evaluation, _EVALUATION) | fields | {"remove": ""}


def _evaluation_from(known: Evaluation | None, id_: str, typed: Fields) -> Evaluation:
    values = _from_fields(known, _EVALUATION, typed) | {"id": id_}
    shown = _evaluation_fields(known) if known else {}
    if any(typed.get(name) != shown.get(name) for name in ("kind", "text", "within", "options")):
        kind, text = typed.get("kind", "question"), typed.get("text", "")
        if (kind, text) != (shown.get("kind"), shown.get("text")):
            text = text.strip()  # The user cannot see surrounding whitespace in the form.
        if not text.strip():
            raise Refusal("needs a question, or what to check for")
        if kind == "question":
            values |= {"judging_instructions": text, "check": None}
        else:
            parsers: dict[str, Callable[[str], object]] = {"json_schema": _json_object, "called_before": str.split}
            parsers |= dict.fromkeys(("contains_any", "contains_all", "retrieved"), _from_lines)
            with faults_under("text"):
                argument = parsers.get(kind, str)(text)
            with faults_under("options"):
                check = _json_object(typed.get("options", "").strip() or "{}") | {kind: argument}
            if kind == "not_contains" and typed.get("within"):
                check["within"] = typed["within"]
            values |= {"judging_instructions": None, "check": check} | dict.fromkeys(_JUDGE_ONLY)
    try:
        return validate(Evaluation, values)
    except Refusal as refusal:
        raise Refusal(*map(_at_its_field, refusal.faults)) from None


def _at_its_field(fault: Fault) -> Fault:
    """Move a fault of a check to the field that it was typed in: the text, or else the options."""
    match fault.path:
        case ["check", str(option), *_] if option not in CHECKS:
            return Fault(path=["options"], cause=f'"{option}" {page_words(fault.cause)}')
        case ["check", *_] | ["judging_instructions"]:
            return Fault(path=["text"], cause=fault.cause)
        case _:
            return fault


def _to_fields(model: BaseModel | None, names: Collection[str]) -> Fields:
    fields = {}
    for name in names:
        value = getattr(model, name) if model else None
        text = "" if value is None else normalize(str(value))
        if not isinstance(value, str):
            text = text.removesuffix(".0")
        # Drop line ends from `name`, as its one-line <input> does.
        fields[name] = text.replace("\n", "") if name == "name" else text
    return fields


def _from_fields(known: BaseModel | None, names: Collection[str], fields: Fields) -> dict[str, Any]:
    """Return the model's values with the changed fields applied. An emptied field goes back to its default."""
    values = dict(vars(known)) if known else {}
    for name, shown in _to_fields(known, names).items():
        if (text := fields.get(name, shown)) != shown:
            values.pop(name, None)
            if text.strip():
                values[name] = text
    return values


def _as_lines(texts: list[str]) -> str:
    """Show a text on each line, or JSON if lines would not give the same texts back."""
    lines = "\n".join(texts)
    return lines if _from_lines(lines) == texts else as_text(texts)


def _from_lines(text: str) -> list[str]:
    with suppress(ValueError):
        texts = parse_json(text)
        if isinstance(texts, list) and all(isinstance(each, str) for each in texts):
            return texts
    return [line.strip() for line in text.splitlines() if line.strip()]


def _json_object(text: str) -> dict[str, Any]:
    try:
        value = parse_json(text.encode())
    except ValueError as error:
        raise Refusal(f"is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise Refusal("should be a JSON object, in braces")
    return value


def _free_id(text: str, fallback: str, taken: Collection[str]) -> str:
    return Ids(taken).take(slug(text, 40) or fallback)
