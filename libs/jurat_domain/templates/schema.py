"""Adds to the JSON Schema what a project may hold before it is expanded."""

from typing import Any

from jurat_domain.templates.inputs import FileText, Table

Schema = dict[str, Any]

_FILE_FIELDS = {
    "ProjectExperiment": ["context"],
    "Scenario": ["prompt", "expectation"],
    "Evaluation": ["judging_instructions"],
    "SimulatedUser": ["goal"],
    "ModelAgent": ["system"],
}


def allow_templates(experiment: Schema) -> None:
    """Add `evaluations`, and scenarios with `from` or `vars`. Their fields may hold templates, and so have no type."""
    template = {
        "type": "object",
        "description": "A scenario whose fields are templates.",
        "properties": {
            "from": {
                "anyOf": [{"type": "string"}, Table.model_json_schema()],
                "description": "A scenario for each row.",
            },
            "vars": {"type": "object", "description": "Values for its templates."},
        },
        "anyOf": [{"required": ["from"]}, {"required": ["vars"]}],
    }
    fields = experiment["properties"]
    fields["scenarios"]["items"] = {"anyOf": [fields["scenarios"]["items"], template]}
    fields["evaluations"] = {"type": "array", "items": {"type": "object"}, "description": "For every scenario."}


def allow_files_and_lists(project: Schema) -> None:
    models, file = project["$defs"], FileText.model_json_schema()
    for model, names in _FILE_FIELDS.items():
        for name in names:
            _widen(models[model]["properties"], name, file)
    _widen(models["Scenario"]["properties"]["turns"], "items", file)
    for fields in (model.get("properties", {}) for name, model in models.items() if name.endswith("Agent")):
        for name in fields.keys() & {"model", "system"}:
            _widen(fields, name, {"type": "array", "items": fields[name]})
        for pattern in fields.get("env", {}).get("patternProperties", ()):
            _widen(fields["env"]["patternProperties"], pattern, {"type": "array"})


def _widen(holder: Schema, name: str, other: Schema) -> None:
    description = {"description": holder[name]["description"]} if "description" in holder[name] else {}
    holder[name] = {"anyOf": [holder[name], other], **description}
