"""Writes an experiment as a project file, without loss."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from jurat_domain.experiment import Experiment
from jurat_domain.text import Unquoted

_WORKSPACE_PIN = {"workspace": {"pinned": True}}
_OTHER_LINE_ENDS = re.compile("[\r\x85\u2028\u2029]")
_LIKE_A_NUMBER = re.compile(r"-?[0-9.]+[eE][-+]?[0-9]+")


class _Dumper(yaml.CSafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Quote text such as 1e3 ourselves: PyYAML leaves it bare, and Jurat would read it back as a number.
        style = "|" if "\n" in text else None
        if _OTHER_LINE_ENDS.search(text) or _LIKE_A_NUMBER.fullmatch(text):
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def represent_unquoted(self, number: Unquoted) -> yaml.ScalarNode:
        tag = self.resolve(yaml.ScalarNode, str(number), (True, False))
        return self.represent_scalar(tag, str(number))


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(Unquoted, _Dumper.represent_unquoted)


def project_text(experiment: Experiment) -> str:
    pins: dict[str, Any] = {
        **_WORKSPACE_PIN,
        **dict.fromkeys(("check_sources", "templates", "evaluations_template"), True),
        "scenarios": {"__all__": _WORKSPACE_PIN},
    }
    fields = experiment.model_dump(mode="json", exclude_defaults=True, exclude=pins)
    scenarios = fields.pop("scenarios")
    if shared := _shared_evaluations(experiment, scenarios):
        fields["evaluations"] = shared
    fields["scenarios"] = list(_entries(experiment, scenarios))
    head = {name: fields[name] for name in ("id", "revision") if name in fields}
    return yaml.dump({"experiments": [head | fields]}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=116)


def _shared_evaluations(experiment: Experiment, scenarios: list[dict[str, Any]]) -> Any:
    if experiment.evaluations_template:
        return experiment.evaluations_template.written()
    shared = [each for scenario in scenarios[:1] for each in scenario.get("evaluations", ()) if each.get("shared")]
    return [{name: value for name, value in each.items() if name != "shared"} for each in shared]


def _entries(experiment: Experiment, scenarios: list[dict[str, Any]]) -> Iterator[Any]:
    """Yield the scenarios, with each template once in place of those that it made."""
    unwritten = dict(enumerate(experiment.templates))
    for scenario in scenarios:
        if scenario.get("template", len(experiment.templates)) >= len(experiment.templates):
            own = [each for each in scenario.pop("evaluations", ()) if not each.get("shared")]
            yield scenario | ({"evaluations": own} if own else {})
        elif template := unwritten.pop(scenario["template"], None):
            yield template.written()
