"""Writes an experiment as a project file, without loss."""

import re
from typing import Any

import yaml

from jurat_domain.experiment import Experiment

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


_Dumper.add_representer(str, _Dumper.represent_text)


def project_text(experiment: Experiment) -> str:
    pins: dict[str, Any] = {**_WORKSPACE_PIN, "check_sources": True, "scenarios": {"__all__": _WORKSPACE_PIN}}
    fields = experiment.model_dump(mode="json", exclude_defaults=True, exclude=pins)
    head = {name: fields[name] for name in ("id", "revision") if name in fields}
    return yaml.dump({"experiments": [head | fields]}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=116)
