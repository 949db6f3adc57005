"""Experiments and scenarios as the texts of a form, and back. Only a field whose text changed is written."""

import json
from collections.abc import Collection
from typing import Any, TypeVar

from pydantic import BaseModel

from jurat_api.web.filled import names_in
from jurat_api.web.merging import Fields, as_sent, row, rows
from jurat_domain.authoring.ids import Ids, slug
from jurat_domain.checks import CHECKS
from jurat_domain.evaluation import Evaluation
from jurat_domain.experiment import EXPECTATION, Experiment, Scenario
from jurat_domain.refusals import Refusal, refusing_invalid
from jurat_domain.text import parse_json

M = TypeVar("M", bound=BaseModel)

NEW_ROW = "+"
_SETTINGS = ("name", "context", "repetitions", "passing_rate")
_SCENARIO = ("name", "prompt", "expectation", "floor", "passing_score", "time_limit")
_BUDGET = ("tokens", "cost")
_FOR_JUDGE = ("about", "floor", "min_confidence")
_EVALUATION = ("name", "weight", *_FOR_JUDGE)


def settings_fields(experiment: Experiment) -> Fields:
    judge = experiment.judge.model if experiment.judge else ""
    return _shown(experiment, _SETTINGS) | {"agents": ", ".join(experiment.agents), "judge": judge}


def with_settings(known: Experiment, fields: Fields) -> Experiment:
    values = _values(known, _SETTINGS, fields) | {"agents": selectors(fields)}
    model = fields.get("judge", "").strip()
    values["judge"] = (vars(known.judge) if known.judge else {}) | {"model": model} if model else None
    values.pop("revision", None)
    return _valid(Experiment, values)


def selectors(fields: Fields) -> list[str]:
    return names_in(fields.get("agents", ""))


def scenario_fields(scenario: Scenario) -> Fields:
    fields = _shown(scenario, _SCENARIO) | _shown(scenario.budget, _BUDGET)
    for each in scenario.evaluations:
        fields |= {f"{each.id}/{name}": text for name, text in _evaluation_fields(each).items()}
    return fields


def scenario_from(known: Scenario | None, fields: Fields, taken: Collection[str] = ()) -> Scenario:
    values = _values(known, _SCENARIO, fields)
    values.setdefault("id", _free_id(fields.get("name") or fields.get("prompt", ""), "scenario", taken))
    if not values.get("expectation"):
        values |= {"min_confidence": None}
    budget = _values(known.budget if known else None, _BUDGET, fields)
    if known is None or known.budget or budget:
        values["budget"] = budget if any(budget.values()) else None
    had, values["evaluations"] = {each.id: each for each in known.evaluations} if known else {}, []
    for name in rows(fields):
        typed, id_ = row(fields, name), name
        if typed["remove"] or (name == NEW_ROW and not (typed.get("text") or typed.get("name"))):
            continue
        if name == NEW_ROW:
            id_ = _free_id(typed.get("name") or typed["text"], "evaluation", [*rows(fields), EXPECTATION])
        try:
            values["evaluations"].append(_evaluation_from(had.get(name), id_, typed))
        except Refusal as refusal:
            raise refusal.under(id_) from None
    return _valid(Scenario, values)


def _evaluation_fields(evaluation: Evaluation) -> Fields:
    kind, text, options = "question", evaluation.judging_instructions or "", {}
    if evaluation.check:
        options = evaluation.check.model_dump(mode="json", exclude_defaults=True)
        asked = options.pop(kind := next(name for name in options if name in CHECKS))
        text = "\n".join(asked) if isinstance(asked, list) else asked if isinstance(asked, str) else _json(asked)
    within = options.pop("within", "")
    asking = {"kind": kind, "text": as_sent(text), "within": within, "options": _json(options) if options else ""}
    return _shown(evaluation, _EVALUATION) | asking | {"remove": ""}


def _evaluation_from(known: Evaluation | None, id_: str, typed: Fields) -> Evaluation:
    values = _values(known, _EVALUATION, typed) | {"id": id_}
    shown = _evaluation_fields(known) if known else {}
    if any(typed.get(name) != shown.get(name) for name in ("kind", "text", "within", "options")):
        kind, text = typed.get("kind", "question"), typed.get("text", "")
        if (kind, text) != (shown.get("kind"), shown.get("text")):
            text = text.strip()  # Spaces and line ends around it cannot be seen in the form.
        if not text.strip():
            raise Refusal("needs a question, or what to check for")
        if kind == "question":
            values |= {"judging_instructions": text, "check": None}
        else:
            asked = _object(text) if kind == "json_schema" else text.split() if kind == "called_before" else text
            check = _object(typed.get("options", "").strip() or "{}") | {kind: asked}
            if kind == "not_contains" and typed.get("within"):
                check["within"] = typed["within"]
            values |= {"judging_instructions": None, "check": check} | dict.fromkeys(_FOR_JUDGE)
    return _valid(Evaluation, values)


def _shown(model: BaseModel | None, names: Collection[str]) -> Fields:
    fields = {}
    for name in names:
        value = getattr(model, name) if model else None
        text = "" if value is None else as_sent(value) if isinstance(value, str) else str(value).removesuffix(".0")
        # A one-line input drops line ends.
        fields[name] = text.replace("\n", "") if name == "name" else text
    return fields


def _values(known: BaseModel | None, names: Collection[str], fields: Fields) -> dict[str, Any]:
    """An emptied field goes back to its default."""
    values = dict(vars(known)) if known else {}
    for name, shown in _shown(known, names).items():
        if (text := fields.get(name, shown)) != shown:
            values.pop(name, None)
            values |= {name: text} if text.strip() else {}
    return values


def _valid(kind: type[M], values: dict[str, Any]) -> M:
    with refusing_invalid():
        return kind.model_validate(values)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _object(text: str) -> dict[str, Any]:
    try:
        value = parse_json(text.encode())
    except ValueError as error:
        raise Refusal(f"is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise Refusal("should be a JSON object, in braces")
    return value


def _free_id(text: str, fallback: str, taken: Collection[str]) -> str:
    return Ids(taken).take(slug(text, 40) or fallback)
